// PoCL, and the LLVM that it and other OpenCL drivers bring, install signal handlers when they start or first
// compile. Those would swallow the host's SIGFPE and answer its SIGINT, so they are taken out again.
#pragma once

#include <array>
#include <csignal>
#include <vector>

namespace perch::opencl {

/// The libraries that the process has now, by their addresses.
std::vector<const void*> loaded_libraries();

/// For a step in which the driver may install handlers. When it goes, each one that is in PoCL or LLVM gives
/// way to what was there before, unless its library is one of the host's own.
class SignalKeeper {
public:
  explicit SignalKeeper(const std::vector<const void*>& hosts_libraries);
  SignalKeeper(const SignalKeeper&) = delete;
  SignalKeeper& operator=(const SignalKeeper&) = delete;
  ~SignalKeeper();

private:
  bool is_drivers(const struct sigaction& action) const;

  const std::vector<const void*>& hosts_libraries_;
  std::array<struct sigaction, 32> before_{}; // No driver is known to take a real-time signal.
};

} // namespace perch::opencl
