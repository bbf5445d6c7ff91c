// A driver's library, opened at run time and never unloaded.
#pragma once

#include "support/result.h"

#include <dlfcn.h>

#include <string>

namespace perch::gpu {

struct DriverLibrary {
  void* handle = nullptr;
  const char* missing = nullptr; // The first symbol that was not found.

  template <typename Function>
  void find(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(handle, symbol));
    if (!function && !missing)
      missing = symbol;
  }
};

/// The caller holds a ticket from postpone_fork for as long as it uses the result.
inline Result<DriverLibrary> open_driver_library(const std::string& name) {
  void* const handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!handle)
    return failure(dlerror());
  return DriverLibrary{handle};
}

} // namespace perch::gpu
