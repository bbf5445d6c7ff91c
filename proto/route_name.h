// A tuning for the GPU route is for one device under one API, and the device's name tells which.
#pragma once

#include "proto/tuning.h"

namespace perch {

/// Ends Tuning::device for an OpenCL device, since an NVIDIA card has the same name under both.
inline constexpr const char* opencl_suffix = " (OpenCL)";

/// As the `device` option has it: "cuda", "opencl" or "cpu".
inline const char* route_name(TunedRoute route, std::string_view device) {
  return route == TunedRoute::gpu && device.ends_with(opencl_suffix) ? "opencl" : name_of(route);
}

} // namespace perch
