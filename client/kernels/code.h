// A module of hand-written kernels, as it is or will be loaded on one device.
#pragma once

#include "client/cuda/module.h"
#include "proto/device_module.h"

namespace perch::kernels {

struct Code {
  Code(DeviceModule description, std::string arch, gpu::Device& device);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  DeviceModule module; // Without its PTX and cubin, which are in `image`.
  std::vector<DeviceName> kernel_names;
  std::vector<DeviceName> variable_names;
  std::string gpu_arch;
  RegionInfo image;
  gpu::Program program;

  // These two may be read once the program is prepared.
  std::vector<cuda::Address> addresses;           // Of each variable that a kernel uses.
  std::vector<std::uint64_t> dynamic_shared_room; // The most for each kernel on this device.
};

/// Does not touch the driver.
std::shared_ptr<Code> make_code(DeviceModule module, std::string gpu_arch, const gpu::Drivers& drivers);

} // namespace perch::kernels
