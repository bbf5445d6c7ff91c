// Which GPU target to compile for. It is part of every key, so it is settled without starting any driver.
#pragma once

#include <string>

namespace perch {

/// What the options and variables say. Text that was not given is empty.
struct GpuWishes {
  std::string device;
  std::string gpu_arch;
  bool names_cuda = false;   // A CUDA library is named.
  bool names_opencl = false; // An OpenCL library or device is.
};

GpuWishes gpu_wishes_from_environment();

/// A device of "cuda" or "opencl" settles the API, and otherwise a target does. With neither, it is OpenCL
/// only where there is no sign of CUDA and there is one of an OpenCL GPU. The machine's files are under
/// `root`.
std::string choose_gpu_target(const GpuWishes& wishes, const std::string& root = {});

} // namespace perch
