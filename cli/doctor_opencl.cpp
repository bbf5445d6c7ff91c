#include "cli/finding.h"
#include "cli/format.h"
#include "client/opencl/survey.h"
#include "proto/opencl_target.h"

namespace perch::cli {
namespace {

using opencl::DeviceFacts;
using Platforms = std::vector<opencl::Platform>;

Finding describe_device(const DeviceFacts& device) {
  const std::string subject = "device " + device.place;
  if (!device.flaw.empty())
    return {subject, Health::missing, device.name + " cannot be used: " + device.flaw};
  const char* const kind = device.is_cpu()        ? "a CPU"
                           : !device.is_gpu()     ? "an accelerator"
                           : device.shares_memory ? "an integrated GPU"
                                                  : "a GPU";
  const std::string missing = opencl::missing_features(device, {{}, true, true, true, true});
  return {subject, Health::ok,
          device.name + ", " + kind + " with " + count_of(device.compute_units, "compute unit") + " and " +
              std::to_string(device.memory_bytes >> 20) + " MiB, driver " + device.driver_version +
              (missing.empty() ? "" : "; loops stay on the CPU if they need " + missing)};
}

Finding describe_choice(const Platforms& platforms, const GpuChoice& choice) {
  const gpu::OpenclOptions& options = choice.drivers.opencl;
  const bool in_use = choice.api == gpu::Api::opencl;
  const Result<DeviceFacts> device = choose_device(platforms, options.device, in_use && options.gpus_only);
  if (!device)
    return {"choice", Health::missing, device.error(),
            "install the GPU's OpenCL driver, or set PERCH_OPENCL_DEVICE to a device above"};
  const std::string which = "device " + device->place + ", " + device->name;
  if (!in_use)
    return {"choice", Health::ok,
            "programs are compiled for CUDA (" + choice.target + "); --device opencl would use " + which};
  const OpenclTarget target = *opencl_target(choice.target);
  if (target.group_items > device->group_items || target.local_kib > device->local_bytes / 1024)
    return {"choice", Health::missing, which + ", is too small for the target " + choice.target,
            "set PERCH_GPU_ARCH=" + opencl::target_for(*device)};
  return {"choice", Health::ok, "programs are compiled for " + choice.target + ", and use " + which};
}

} // namespace

std::vector<Finding> check_opencl(const GpuChoice& choice) {
  const Result<opencl::Icd> icd = opencl::load_icd(choice.drivers.opencl.library);
  const Result<Platforms> platforms = icd.and_then(opencl::survey);
  if (!platforms)
    return {{"OpenCL", Health::missing, platforms.error(),
             "for an AMD or Intel GPU, install its OpenCL driver and an ICD loader, or set "
             "PERCH_OPENCL_LIBRARY"}};
  std::vector<Finding> findings{{"OpenCL", Health::ok, icd->library}};
  for (std::size_t i = 0; i < platforms->size(); ++i) {
    const opencl::Platform& platform = (*platforms)[i];
    const bool answers = platform.error.empty();
    findings.push_back({"platform " + std::to_string(i), answers ? Health::ok : Health::missing,
                        platform.name + ", " + (answers ? platform.version : platform.error)});
    for (const DeviceFacts& device : platform.devices)
      findings.push_back(describe_device(device));
  }
  findings.push_back(describe_choice(*platforms, choice));
  return findings;
}

} // namespace perch::cli
