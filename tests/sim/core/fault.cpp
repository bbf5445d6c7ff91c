#include "tests/sim/core/fault.h"

#include <charconv>
#include <utility>

namespace perch::sim {

std::string hex(uint64_t value) {
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, digits + sizeof digits, value, 16).ptr);
}

void violate(Status status, std::string message) {
  throw Fault{status, std::move(message), true};
}

void refuse(Status status, std::string message) {
  throw Fault{status, std::move(message), false};
}

} // namespace perch::sim
