#include "daemon/rpc/socket.h"

#include "support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

namespace perch::rpc {
namespace {

/// Calls bind or connect. An address holds 107 bytes, so a longer path is reached through a descriptor of
/// its folder.
bool attach(const Descriptor& socket, std::string path, int (*call)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Descriptor folder;
  if (path.size() >= sizeof address.sun_path) {
    folder.reset(open(parent_path(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder)
      return false;
    path = "/proc/self/fd/" + std::to_string(folder.get()) + "/" + path.substr(path.rfind('/') + 1);
  }
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  path.copy(address.sun_path, path.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Descriptor new_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

} // namespace

std::string socket_path(const std::string& cache_directory) {
  return cache_directory + "/perchd.sock";
}

Result<Descriptor> listen_at(const std::string& path) {
  unlink(path.c_str());
  Descriptor listener = new_socket();
  if (!listener || !attach(listener, path, bind) || chmod(path.c_str(), 0600) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    return system_failure("cannot listen at " + path);
  return listener;
}

Result<Descriptor> connect_to(const std::string& path) {
  Descriptor connection = new_socket();
  if (connection && attach(connection, path, connect))
    return connection;
  if (errno == ENOENT || errno == ECONNREFUSED)
    return Descriptor();
  return system_failure("cannot connect to " + path);
}

std::optional<Peer> peer_of(const Descriptor& connection) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0)
    return std::nullopt;
  return Peer{credentials.pid, credentials.uid};
}

Result<Descriptor> lock_file(const std::string& path, std::chrono::milliseconds patience) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file)
    return system_failure("cannot open " + path);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK)
      return system_failure("cannot lock " + path);
    if (std::chrono::steady_clock::now() >= deadline)
      return Descriptor();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return file;
}

} // namespace perch::rpc
