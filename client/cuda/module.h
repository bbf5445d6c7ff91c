// A program's kernels, as the CUDA driver has them.
#pragma once

#include "client/cuda/device.h"
#include "client/device/program.h"

namespace perch::cuda {

// The same on every GPU since compute capability 3.0.
inline constexpr Triple largest_grid{0x7fffffff, 65535, 65535};
inline constexpr Triple largest_block{1024, 1024, 64};

struct Module final : gpu::Image {
  CUmod_st* handle = nullptr;
  std::vector<CUfunc_st*> functions; // Parallels RegionInfo::kernels.
};

/// For a prepared program on a CUDA device.
inline const Module& module_of(const gpu::Program& program) {
  return static_cast<const Module&>(*program.image);
}

/// A cubin runs on its own major version, from its minor version on. One for "sm_90a" runs on 9.0 alone.
bool cubin_suits(std::string_view gpu_arch, int major, int minor);

} // namespace perch::cuda
