#include "client/api/error.h"

#include "client/guest/shield.h"
#include "support/text.h"

#include <cstring>

namespace perch {
namespace {

// An array has no destructor, so it works in exit handlers, and when memory has run out.
constinit thread_local char last_error[1024] = {};

void store(std::string_view message) {
  std::size_t size = std::min(message.size(), sizeof last_error - 1);
  while (size > 0 && size < message.size() && (message[size] & 0xc0) == 0x80)
    --size; // Cut between UTF-8 characters.
  std::memcpy(last_error, message.data(), size);
  last_error[size] = '\0';
}

} // namespace

perch_status fail(perch_status status, std::string_view message) noexcept {
  shielded([&] { store(one_line(message)); }, [] { store("out of memory"); });
  return status;
}

} // namespace perch

const char* perch_last_error(void) {
  return perch::last_error;
}
