#include "hosts/orc/layer/static_libc.h"

#include <array>
#include <cstdlib>
#include <pthread.h>

extern "C" void* __dso_handle; // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace perch::orc {

std::span<const NamedAddress> static_libc_symbols() {
  static const std::array symbols{
      NamedAddress{"__dso_handle", static_cast<void*>(&__dso_handle)},
      NamedAddress{"atexit", reinterpret_cast<void*>(&std::atexit)},
      NamedAddress{"at_quick_exit", reinterpret_cast<void*>(&std::at_quick_exit)},
      NamedAddress{"pthread_atfork", reinterpret_cast<void*>(&pthread_atfork)},
  };
  return symbols;
}

void* find_static_libc_symbol(std::string_view name) {
  for (const NamedAddress& symbol : static_libc_symbols())
    if (symbol.name == name)
      return symbol.address;
  return nullptr;
}

} // namespace perch::orc
