#include "proto/frame.h"

#include "support/descriptor.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

namespace perch {
namespace {

constexpr std::uint64_t largest_frame = 1U << 30;

/// Grows as the bytes arrive, so that a false length allocates nothing.
Result<std::string> read_exactly(int descriptor, std::size_t size) {
  std::string bytes;
  for (std::size_t filled = 0; filled < size;) {
    if (filled == bytes.size())
      bytes.resize(std::min(size, std::max<std::size_t>(2 * filled, 65536)));
    const ssize_t count = read(descriptor, bytes.data() + filled, bytes.size() - filled);
    if (count > 0)
      filled += count;
    else if (count == 0)
      return failure("the stream ended before a whole frame arrived");
    else if (errno != EINTR)
      return system_failure("cannot read a frame");
  }
  return bytes;
}

} // namespace

Result<> write_frame(int descriptor, std::string_view payload) {
  const std::uint64_t length = payload.size();
  if (length > largest_frame)
    return failure("a frame may hold at most 1 GiB");
  if (auto header = write_all(descriptor, {reinterpret_cast<const char*>(&length), sizeof length}); !header)
    return header;
  return write_all(descriptor, payload);
}

Result<std::string> read_frame(int descriptor) {
  std::uint64_t length = 0;
  Result<std::string> header = read_exactly(descriptor, sizeof length);
  if (!header)
    return header;
  std::memcpy(&length, header->data(), sizeof length);
  if (length > largest_frame)
    return failure("a frame may hold at most 1 GiB");
  return read_exactly(descriptor, length);
}

std::string to_frame(std::string_view payload) {
  const std::uint64_t length = payload.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(payload);
}

Result<std::string_view> from_frame(std::string_view frame) {
  std::uint64_t length = 0;
  if (frame.size() >= sizeof length)
    std::memcpy(&length, frame.data(), sizeof length);
  if (frame.size() < sizeof length || length != frame.size() - sizeof length)
    return failure("the bytes are not one whole frame");
  return frame.substr(sizeof length);
}

} // namespace perch
