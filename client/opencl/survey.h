// The platforms and devices that an ICD loader knows, and the choice among them.
#pragma once

#include "client/opencl/icd.h"
#include "proto/artifact.h"

#include <span>

namespace perch::opencl {

struct DeviceFacts {
  cl_platform_id platform = nullptr;
  cl_device_id handle = nullptr;
  std::string place; // "0:1" is the first platform's second device.
  std::string platform_name;
  std::string name;
  std::string version; // "OpenCL 3.0 …"
  std::string driver_version;
  cl_device_type type = 0;
  cl_bool shares_memory = CL_FALSE; // With the host, as an integrated GPU does.
  cl_uint compute_units = 1;
  cl_ulong memory_bytes = 0;
  cl_ulong largest_buffer = 0;
  cl_ulong local_bytes = 0;
  std::size_t group_items = 1;
  std::array<std::size_t, 3> group_shape{1, 1, 1};
  cl_device_fp_config floats = 0;
  cl_device_fp_config doubles = 0;
  std::string flaw; // Why no kernel of Perch's can run on it, if none can.

  /// Oclgrind claims to be of every type.
  bool is_cpu() const { return (type & CL_DEVICE_TYPE_CPU) != 0; }
  bool is_gpu() const { return (type & CL_DEVICE_TYPE_GPU) != 0 && !is_cpu(); }
  bool is_pocl() const { return platform_name == "Portable Computing Language"; }
};

struct Platform {
  std::string name;
  std::string version;
  std::string error; // If its devices could not be listed.
  std::vector<DeviceFacts> devices;
};

/// Starts every vendor's driver. Fails if there is no platform.
Result<std::vector<Platform>> survey(const Icd& icd);

/// `wanted` is a place, "gpu", "cpu", a part of a device's or platform's name in any case, or empty for any.
/// Of those that match, a card comes before an integrated GPU, and a CPU last.
Result<DeviceFacts> choose_device(std::span<const Platform> platforms, const std::string& wanted,
                                  bool gpus_only);

/// Those of the features that the device does not have: "double precision, subnormal floats".
std::string missing_features(const DeviceFacts& device, const OpenclInfo& needs);

/// The usual target, or a smaller one if the device needs that.
std::string target_for(const DeviceFacts& device);

} // namespace perch::opencl
