#include "daemon/group.h"

#include "daemon/rpc/socket.h"
#include "support/text.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <vector>

namespace perch {
namespace {

struct SharedFile {
  const char* name;
  mode_t mode;
};

// Whoever could write the index in -shm could choose which pages of the log others read. SQLite reads a
// database whose -shm it cannot write, provided that both side files exist, and perchd never removes them.
constexpr SharedFile shared_files[] = {
    {"/cache.db", 0640}, {"/cache.db-wal", 0640}, {"/cache.db-shm", 0640}, {"/hits.log", 0620}};

Result<> give(const std::string& path, gid_t group, mode_t mode) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return {};
  if ((file.st_gid != group && chown(path.c_str(), -1, group) != 0) ||
      ((file.st_mode & ALLPERMS) != mode && chmod(path.c_str(), mode) != 0))
    return system_failure("cannot share " + path + " with group " + std::to_string(group) +
                          ", of which perchd's user must be a member");
  return {};
}

/// Only a group's daemon makes a hit log that others can write. Modes that a person chose are left alone.
void take_back(const std::string& directory) {
  struct stat log{};
  if (stat((directory + "/hits.log").c_str(), &log) != 0 || !(log.st_mode & S_IWGRP))
    return;
  chmod(directory.c_str(), 0700);
  for (const SharedFile& file : shared_files)
    chmod((directory + file.name).c_str(), 0600);
}

/// As the kernel noted them when the peer connected.
std::vector<gid_t> groups_of(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return {};
  size = 0;
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERGROUPS, nullptr, &size); // Only gives the size.
  std::vector<gid_t> groups(size / sizeof(gid_t));
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0)
    groups.clear();
  groups.push_back(peer.gid);
  return groups;
}

} // namespace

Result<Group> find_group(const std::string& name) {
  if (name.empty())
    return Group();
  std::vector<char> text(4096);
  group entry{};
  group* found = nullptr;
  while (getgrnam_r(name.c_str(), &entry, text.data(), text.size(), &found) == ERANGE)
    text.resize(2 * text.size());
  if (found)
    return entry.gr_gid;
  gid_t number = 0;
  const char* end = name.data() + name.size();
  if (const auto [stop, error] = std::from_chars(name.data(), end, number);
      error != std::errc() || stop != end || number == static_cast<gid_t>(-1))
    return failure("a group's name or number, but there is no group '" + one_line(name) + "'");
  return number;
}

Result<> set_cache_modes(const std::string& directory, Group group) {
  umask(group ? 0027 : 0077);
  if (!group) {
    take_back(directory);
    return {};
  }
  // New files take the group from the directory if need be. systemd may forbid that bit to a service.
  if (Result<> given = give(directory, *group, *group == getegid() ? 0750 : S_ISGID | 0750); !given)
    return given;
  const Descriptor hits(open((directory + "/hits.log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  for (const SharedFile& file : shared_files)
    if (Result<> given = give(directory + file.name, *group, file.mode); !given)
      return given;
  return {};
}

Result<> set_socket_mode(const std::string& path, Group group) {
  return group ? give(path, *group, 0660) : Result<>();
}

Result<Caller> identify_local_caller(const Descriptor& connection, Group group) {
  const std::optional<rpc::Peer> peer = rpc::peer_of(connection);
  if (!peer)
    return failure("a caller whose user is unknown");
  Caller caller{.name = "uid:" + std::to_string(peer->user),
                .local = true,
                .may_administer = peer->user == geteuid() || peer->user == 0};
  if (caller.may_administer || (group && std::ranges::count(groups_of(connection), *group) > 0))
    return caller;
  return failure(caller.name + (group ? ", who is not in the group" : ", who is another user"));
}

} // namespace perch
