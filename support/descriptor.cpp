#include "support/descriptor.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace perch {
namespace {

/// Unlike strerror, this reads neither the locale nor the environment.
std::string describe(int code) {
  const char* const text = strerrordesc_np(code);
  return text ? text : "error " + std::to_string(code);
}

} // namespace

void Descriptor::reset(int number) {
  if (number_ >= 0) {
    const int saved = errno;
    close(number_);
    errno = saved;
  }
  number_ = number;
}

Result<std::pair<Descriptor, Descriptor>> socket_pair() {
  int numbers[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, numbers) != 0)
    return system_failure("cannot make a socket");
  std::pair ends{Descriptor(numbers[0]), Descriptor(numbers[1])};
  for (Descriptor* end : {&ends.first, &ends.second}) {
    if (end->get() <= STDERR_FILENO)
      end->reset(fcntl(end->get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!*end)
      return system_failure("cannot make a socket");
  }
  return ends;
}

Result<> write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == ENOTSOCK)
      count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0)
      bytes.remove_prefix(count);
    else if (errno != EINTR)
      return failure(describe(errno));
  }
  return {};
}

tl::unexpected<std::string> system_failure(std::string_view what) {
  const int code = errno;
  return failure(std::string(what) + ": " + describe(code));
}

} // namespace perch
