#include "client/device/selection.h"

#include "client/cuda/device.h"
#include "client/guest/process.h"
#include "client/opencl/context.h"
#include "proto/opencl_target.h"

#include <algorithm>

namespace perch::gpu {
namespace {

template <typename Kind>
Device& find_or_add(const auto& wanted, const auto& member) {
  static constinit std::list<Kind>* devices = nullptr;
  const auto lock = lock_state();
  if (!devices)
    devices = new std::list<Kind>;
  const auto found = std::ranges::find(*devices, wanted, member);
  return found != devices->end() ? *found : devices->emplace_back(wanted);
}

} // namespace

Api api_for(std::string_view gpu_arch) {
  return opencl_target(gpu_arch) ? Api::opencl : Api::cuda;
}

Device& find_device(const Drivers& drivers, Api api) {
  return api == Api::cuda ? find_or_add<cuda::Device>(drivers.cuda_library, &cuda::Device::library)
                          : find_or_add<opencl::Context>(drivers.opencl, &opencl::Context::options);
}

std::string path_to_device(const Drivers& drivers, Api api) {
  if (api == Api::cuda)
    return drivers.cuda_library;
  const OpenclOptions& opencl = drivers.opencl;
  return (opencl.gpus_only ? "OpenCL GPU\n" : "OpenCL\n") + opencl.library + "\n" + opencl.device;
}

} // namespace perch::gpu
