#include "cli/finding.h"
#include "client/cuda/driver.h"

#include <dlfcn.h>

#include <cstdlib>

namespace perch::cli {
namespace {

using cuda::Status;

/// For the few entries that only describe things, and so are not in libperch's table.
template <typename... Parameters>
bool ask(const std::string& library, const char* symbol, Parameters... arguments) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_NOLOAD);
  const auto function = reinterpret_cast<Status (*)(Parameters...)>(handle ? dlsym(handle, symbol) : nullptr);
  return function && function(arguments...) == Status::success;
}

Finding check_device(const cuda::Driver& driver, int ordinal, const std::string& target) {
  const std::string subject = "device " + std::to_string(ordinal);
  int device = 0;
  int major = 0;
  int minor = 0;
  Status status = driver.get_device(&device, ordinal);
  if (status == Status::success)
    status = driver.device_attribute(&major, cuda::DeviceAttribute::compute_capability_major, device);
  if (status == Status::success)
    status = driver.device_attribute(&minor, cuda::DeviceAttribute::compute_capability_minor, device);
  if (status != Status::success)
    return {subject, Health::missing, cuda::describe(driver, status), "see what nvidia-smi says"};

  char name[256] = "a GPU";
  driver.device_name(name, sizeof name - 1, device);
  const std::string arch = "sm_" + std::to_string(10 * major + minor);
  const std::string detail = std::string(name) + ", " + arch;
  if (ordinal > 0)
    return {subject, Health::ok, detail + "; not used, unless CUDA_VISIBLE_DEVICES puts it first"};
  if (target.starts_with("sm_") && std::strtol(target.c_str() + 3, nullptr, 10) > 10 * major + minor)
    return {subject, Health::missing, detail + ", is older than the target " + target,
            "set PERCH_GPU_ARCH=" + arch};
  return {subject, Health::ok, detail};
}

} // namespace

std::vector<Finding> check_cuda(const GpuChoice& choice) {
  const std::string& library = choice.drivers.cuda_library;
  const std::string effect = ", so programs run on the CPU";
  const Result<cuda::Driver> driver = cuda::load_driver(library);
  if (!driver)
    return {{"driver", Health::missing, driver.error() + effect,
             "install NVIDIA's driver, or set PERCH_CUDA_LIBRARY"}};
  if (const Status status = driver->init(0); status != Status::success)
    return {{"driver", Health::missing, "cuInit gave " + cuda::describe(*driver, status) + effect,
             "see what nvidia-smi says, and check CUDA_VISIBLE_DEVICES"}};

  std::vector<Finding> findings{{"driver", Health::ok, library}};
  if (int version = 0; ask(library, "cuDriverGetVersion", &version))
    findings[0].detail +=
        ", CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  int count = 0;
  ask(library, "cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal == 0 || ordinal < count; ++ordinal)
    findings.push_back(check_device(*driver, ordinal, choice.target));
  return findings;
}

} // namespace perch::cli
