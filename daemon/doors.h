// The Unix sockets at which perchd takes callers: perchd.sock in its directory, and any that systemd passed.
#pragma once

#include "daemon/group.h"
#include "daemon/rpc/server.h"

#include <poll.h>
#include <sys/types.h>

#include <vector>

namespace perch {

class Doors {
public:
  /// The caller must hold the directory's lock.
  static Result<Doors> open(const std::string& socket_path, std::vector<Descriptor> activated, Group group);

  void watch(std::vector<pollfd>& events) const;

  /// Hands each trusted caller that is waiting to the server. Never blocks.
  void admit(rpc::Server& server) const;

  /// Without its socket, as when the directory is deleted, nobody could reach the daemon or stop it.
  bool is_cut_off() const;

  /// From now on, callers wait at systemd's sockets for the next daemon.
  void hand_back() { activated_.clear(); }

  void close();

private:
  std::string path_;
  Group group_;
  Descriptor own_; // None if systemd listens at `path_`.
  ino_t inode_ = 0;
  std::vector<Descriptor> activated_;
};

} // namespace perch
