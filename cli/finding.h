// One line of `perch doctor`.
#pragma once

#include "cli/gpu_choice.h"

#include <string>
#include <vector>

namespace perch {
struct DaemonStatus;
}

namespace perch::cli {

enum class Health {
  ok,
  missing, // Perch does less without it.
  broken,  // Nothing new can be compiled.
};

struct Finding {
  std::string subject;
  Health health = Health::ok;
  std::string detail;
  std::string advice;
};

/// That of the running daemon, or with a null pointer of one that would start now.
Finding check_sandbox(const DaemonStatus* running);

/// Starts the CUDA driver as libperch would, and describes it and each device.
std::vector<Finding> check_cuda(const GpuChoice& choice);

/// The same for OpenCL's platforms and devices. The last finding says which is used, or why none is.
std::vector<Finding> check_opencl(const GpuChoice& choice);

} // namespace perch::cli
