// The parts of the C runtime that a linker copies into each program, so that dlsym cannot find them.
#pragma once

#include <span>
#include <string_view>

namespace perch::run {

struct NamedAddress {
  std::string_view name;
  void* address;
};

std::span<const NamedAddress> static_libc_symbols();

} // namespace perch::run
