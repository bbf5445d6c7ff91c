// A program's kernels, as an OpenCL driver has them.
#pragma once

#include "client/device/program.h"
#include "client/opencl/icd.h"

#include <deque>
#include <mutex>

namespace perch::opencl {

struct Kernel {
  cl_kernel handle = nullptr;
  std::mutex arguments; // They belong to the kernel, so it is held from the first one until the launch.
};

struct Built final : gpu::Image {
  cl_program handle = nullptr;
  std::deque<Kernel> kernels; // Parallels RegionInfo::kernels.
};

} // namespace perch::opencl
