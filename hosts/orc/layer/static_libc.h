// The parts of the C runtime that a linker copies into each program, so that dlsym cannot find them.
#pragma once

#include <span>
#include <string_view>

namespace perch::orc {

struct NamedAddress {
  std::string_view name;
  void* address;
};

std::span<const NamedAddress> static_libc_symbols();

/// Null if `name` is not among them.
void* find_static_libc_symbol(std::string_view name);

} // namespace perch::orc
