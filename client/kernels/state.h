// What a module has for hand-written kernels, from its first launch or copy on.
#pragma once

#include "client/kernels/run.h"

#include <map>

namespace perch::kernels {

/// One kernel's launches. Those that were invalid do not count.
struct Record {
  std::uint64_t on_gpu = 0;
  std::uint64_t on_cpu = 0;
  std::uint64_t not_run = 0;
  std::array<std::uint64_t, fallback_names.size()> reasons{}; // For the last two.
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_to_host = 0;
  std::uint64_t allocations = 0;
  Shape last;
  std::string error;

  /// `later` gives the last shape and error.
  void add(const Record& later);
};

/// By a kernel's symbol, or by what the host called it while the module had no code.
using Records = std::map<std::string, Record, std::less<>>;

struct State {
  std::shared_ptr<Code>
      code; // Set once, with the variables' turn. Others may read it once `has_code` is set.
  std::atomic<bool> has_code = false;
  Variables variables;
  Records records; // Under lock_state.
};

/// Makes the code from an artifact, unless that is done. Only the one caller that does so learns of an
/// invalid copy from before.
Result<> adopt(State& state, const Artifact& artifact, const Policy& policy);

/// Counts a launch. `why` is null if it ran on the GPU.
void count(State& state, std::string_view kernel, const Record& launch, const Setback* why,
           const Log& log) noexcept;

} // namespace perch::kernels
