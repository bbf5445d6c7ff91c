// What the mapping counts on in a GPU.
#pragma once

#include "proto/opencl_target.h"

namespace perch::compiler {

/// In OpenCL it is only a likely size: nothing there relies on a warp's threads running in step.
inline constexpr unsigned warp_threads = 32;

/// Global memory moves in aligned pieces of this size.
inline constexpr unsigned sector_bytes = 32;

/// The bytes of a thread's widest load or store, and so the greatest alignment that is of any use.
inline constexpr unsigned widest_access = 16;

/// What one block may use. The defaults hold for all of NVIDIA's GPUs, without asking for more.
struct BlockLimits {
  unsigned threads = 1024;
  long shared_bytes = 48L * 1024;
  bool shuffles = true;
};

inline BlockLimits block_limits(std::string_view gpu_arch) {
  const std::optional<OpenclTarget> opencl = opencl_target(gpu_arch);
  return opencl ? BlockLimits{opencl->group_items, opencl->local_kib * 1024L, false} : BlockLimits();
}

} // namespace perch::compiler
