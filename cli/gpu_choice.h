// The GPU that libperch would use, given this environment.
#pragma once

#include "client/device/selection.h"

namespace perch::cli {

struct GpuChoice {
  std::string target;
  gpu::Api api = gpu::Api::cuda;
  gpu::Drivers drivers;
};

/// Each of these that is not empty stands in for its variable, as its flag does.
GpuChoice choose_gpu(const std::string& device = {}, const std::string& gpu_arch = {});

} // namespace perch::cli
