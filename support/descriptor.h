#pragma once

#include "support/result.h"

#include <string_view>
#include <utility>

namespace perch {

/// Owns a file descriptor, and closes it.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Descriptor() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  void reset(int number = -1);

private:
  int number_ = -1;
};

/// Two connected Unix stream sockets that close on exec. Neither is 0, 1 or 2, even if those are free, so a
/// host that closed its standard output cannot print into them.
Result<std::pair<Descriptor, Descriptor>> socket_pair();

/// Blocks until all is written. Writing to a socket never raises SIGPIPE.
Result<> write_all(int descriptor, std::string_view bytes);

/// "WHAT: " and the text of `errno`.
tl::unexpected<std::string> system_failure(std::string_view what);

} // namespace perch
