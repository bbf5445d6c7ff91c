#include "cli/gpu_choice.h"

#include "support/environment.h"
#include "support/files.h"
#include "support/gpu_target.h"

#include <strings.h>

namespace perch::cli {
namespace {

std::string library_from(const char* name, const std::string& usual) {
  const std::string library = variable(name, usual);
  return library.find('/') == std::string::npos ? library : absolute_path(library);
}

} // namespace

GpuChoice choose_gpu(const std::string& device, const std::string& gpu_arch) {
  GpuWishes wishes = gpu_wishes_from_environment();
  if (!device.empty())
    wishes.device = device;
  if (!gpu_arch.empty())
    wishes.gpu_arch = gpu_arch;
  GpuChoice choice{choose_gpu_target(wishes)};
  choice.api = gpu::api_for(choice.target);
  choice.drivers = {library_from("PERCH_CUDA_LIBRARY", choice.drivers.cuda_library),
                    {.library = library_from("PERCH_OPENCL_LIBRARY", {}),
                     .device = variable("PERCH_OPENCL_DEVICE"),
                     .gpus_only = strcasecmp(wishes.device.c_str(), "opencl") != 0}};
  return choice;
}

} // namespace perch::cli
