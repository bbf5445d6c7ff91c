#include "client/opencl/signals.h"

#include "client/guest/process.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>

namespace perch::opencl {

std::vector<const void*> loaded_libraries() {
  const Activity::Ticket ticket = postpone_fork();
  // Nothing may throw while the loader's lock is held.
  std::vector<const void*> libraries;
  libraries.reserve(4096);
  const auto add = [](dl_phdr_info* library, std::size_t, void* result) {
    auto& found = *static_cast<std::vector<const void*>*>(result);
    found.push_back(reinterpret_cast<const void*>(library->dlpi_addr));
    return found.size() == found.capacity() ? 1 : 0;
  };
  dl_iterate_phdr(add, &libraries);
  libraries.shrink_to_fit();
  return libraries;
}

SignalKeeper::SignalKeeper(const std::vector<const void*>& hosts_libraries)
    : hosts_libraries_(hosts_libraries) {
  for (int signal = 1; signal < std::ssize(before_); ++signal)
    sigaction(signal, nullptr, &before_[signal]);
}

// The host may install a handler of its own meanwhile, even from a library that it has just loaded.
bool SignalKeeper::is_drivers(const struct sigaction& action) const {
  Dl_info library{};
  if (dladdr(reinterpret_cast<const void*>(action.sa_handler), &library) == 0 ||
      std::ranges::find(hosts_libraries_, library.dli_fbase) != hosts_libraries_.end())
    return false;
  return std::ranges::any_of(std::array{"libpocl", "libLLVM", "libamd_comgr"}, [&](const char* name) {
    return std::strstr(library.dli_fname, name) != nullptr;
  });
}

SignalKeeper::~SignalKeeper() {
  for (int signal = 1; signal < std::ssize(before_); ++signal) {
    struct sigaction now{};
    if (sigaction(signal, nullptr, &now) == 0 && now.sa_handler != before_[signal].sa_handler &&
        is_drivers(now))
      sigaction(signal, &before_[signal], nullptr);
  }
}

} // namespace perch::opencl
