// One launch on the GPU.
#pragma once

#include "client/kernels/arrays.h"
#include "client/kernels/variables.h"
#include "client/runtime/region.h"

namespace perch::kernels {

/// What an attempt did, whether or not it succeeded.
struct Effects {
  bool launched = false; // The driver may have been given the kernel.
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_to_host = 0;
  std::uint64_t allocations = 0;
};

struct Job {
  const Launch& launch; // It has passed both checks.
  const Code& code;     // Prepared.
  std::size_t kernel;
  Arrays& arrays;
  Variables& variables;
  const Policy& policy;
};

/// Unless it succeeds, no variable has changed, nor any array that is not kept or on the device. It may
/// throw.
Attempt<> run_on_gpu(const Job& job, Effects& effects);

} // namespace perch::kernels
