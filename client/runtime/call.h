// What the runtime holds of a call while generated code has control.
#pragma once

#include "client/route/stopwatch.h"
#include "client/runtime/offload.h"

namespace perch {

struct abi::Call {
  Region& region;
  Stopwatch watch;
  std::optional<Offload> offload; // Only on the GPU route. Dropped as soon as it fails.
  std::vector<Delivery> results;  // While verifying.
  const Array* arrays = nullptr;  // On the GPU route, until `finish`.
  bool verifies = false;
};

} // namespace perch
