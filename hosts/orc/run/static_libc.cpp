#include "hosts/orc/run/static_libc.h"

#include <array>
#include <cstdlib>
#include <pthread.h>

extern "C" void* __dso_handle; // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace perch::run {

std::span<const NamedAddress> static_libc_symbols() {
  static const std::array symbols{
      NamedAddress{"__dso_handle", static_cast<void*>(&__dso_handle)},
      NamedAddress{"atexit", reinterpret_cast<void*>(&std::atexit)},
      NamedAddress{"at_quick_exit", reinterpret_cast<void*>(&std::at_quick_exit)},
      NamedAddress{"pthread_atfork", reinterpret_cast<void*>(&pthread_atfork)},
  };
  return symbols;
}

} // namespace perch::run
