#include "daemon/doors.h"

#include "daemon/rpc/socket.h"
#include "support/files.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace perch {
namespace {

ino_t inode_of(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

bool is_bound_to(const Descriptor& listener, const std::string& path) {
  sockaddr_un address{};
  socklen_t size = sizeof address - 1; // Leaves a terminator.
  return getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
         real_path(address.sun_path) == real_path(path) && inode_of(path) != 0;
}

void admit_from(const Descriptor& listener, Group group, rpc::Server& server) {
  while (Descriptor caller{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    if (const Result<Caller> who = identify_local_caller(caller, group))
      server.adopt(std::move(caller), *who);
    else
      spdlog::warn("refused {}", who.error());
  }
  if (errno == EMFILE || errno == ENFILE)
    std::this_thread::sleep_for(std::chrono::milliseconds(10)); // It stays readable, and the loop would spin.
}

} // namespace

Result<Doors> Doors::open(const std::string& socket_path, std::vector<Descriptor> activated, Group group) {
  Doors doors;
  doors.path_ = socket_path;
  doors.group_ = group;
  doors.activated_ = std::move(activated);
  if (std::ranges::any_of(doors.activated_, [&](const auto& each) { return is_bound_to(each, socket_path); }))
    return doors;
  Result<Descriptor> own = rpc::listen_at(socket_path);
  if (!own)
    return failure(own.error());
  if (const Result<> shared = set_socket_mode(socket_path, group); !shared)
    return failure(shared.error());
  doors.own_ = std::move(*own);
  doors.inode_ = inode_of(socket_path);
  return doors;
}

void Doors::watch(std::vector<pollfd>& events) const {
  events.push_back({own_.get(), POLLIN});
  for (const Descriptor& listener : activated_)
    events.push_back({listener.get(), POLLIN});
}

void Doors::admit(rpc::Server& server) const {
  if (own_)
    admit_from(own_, group_, server);
  for (const Descriptor& listener : activated_)
    admit_from(listener, group_, server);
}

bool Doors::is_cut_off() const {
  return own_ && inode_of(path_) != inode_;
}

void Doors::close() {
  if (own_ && !is_cut_off())
    unlink(path_.c_str());
  own_.reset();
  hand_back();
}

} // namespace perch
