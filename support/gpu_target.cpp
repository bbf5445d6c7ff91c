#include "support/gpu_target.h"

#include "support/environment.h"
#include "support/files.h"

#include <dirent.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

namespace perch {
namespace {

bool any_entry(const std::string& folder, const auto& wanted) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  while (const dirent* const entry = entries ? readdir(entries.get()) : nullptr)
    if (wanted(std::string(entry->d_name)))
      return true;
  return false;
}

/// It starts from /dev, since a container sees all of its host's cards in /sys.
bool has_amd_or_intel_gpu(const std::string& root) {
  return any_entry(root + "/dev/dri", [&](const std::string& node) {
    if (!node.starts_with("renderD"))
      return false;
    const std::string vendor = read_file(root + "/sys/class/drm/" + node + "/device/vendor").value_or("");
    return vendor.starts_with("0x1002") || vendor.starts_with("0x8086");
  });
}

bool has_icd_for_gpus(const std::string& root) {
  if (!variable("OCL_ICD_VENDORS").empty() || !variable("OCL_ICD_FILENAMES").empty())
    return true;
  return any_entry(root + "/etc/OpenCL/vendors", [](const std::string& file) {
    const auto names = [&](const char* vendor) { return file.starts_with(vendor); };
    return file.ends_with(".icd") && std::ranges::none_of(std::array{"pocl", "oclgrind", "nvidia"}, names);
  });
}

bool has_nvidia_driver(const std::string& root) {
  return std::ranges::any_of(
      std::array{"/dev/nvidiactl", "/proc/driver/nvidia/version", "/usr/lib/wsl/lib/libcuda.so.1"},
      [&](const char* path) { return access((root + path).c_str(), F_OK) == 0; });
}

/// In the order that costs a machine with no GPU one system call.
bool suggests_opencl(const GpuWishes& wishes, const std::string& root) {
  return !wishes.names_cuda &&
         (wishes.names_opencl || (has_amd_or_intel_gpu(root) && has_icd_for_gpus(root))) &&
         !has_nvidia_driver(root);
}

} // namespace

GpuWishes gpu_wishes_from_environment() {
  return {variable("PERCH_DEVICE"), variable("PERCH_GPU_ARCH"), !variable("PERCH_CUDA_LIBRARY").empty(),
          !(variable("PERCH_OPENCL_LIBRARY") + variable("PERCH_OPENCL_DEVICE")).empty()};
}

std::string choose_gpu_target(const GpuWishes& wishes, const std::string& root) {
  const std::string& given = wishes.gpu_arch;
  const auto asks_for = [&](const char* device) { return strcasecmp(wishes.device.c_str(), device) == 0; };
  if (asks_for("opencl"))
    return given.empty() || given.starts_with("sm_") ? "opencl" : given;
  if (asks_for("cuda"))
    return given.empty() || given.starts_with("opencl") ? CompileOptions().gpu_arch : given;
  if (!given.empty())
    return given;
  return suggests_opencl(wishes, root) ? "opencl" : CompileOptions().gpu_arch;
}

} // namespace perch
