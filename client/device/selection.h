// Which device a client means. Nothing here touches a driver.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perch::gpu {

class Device;

enum class Api { cuda, opencl };

/// As in reports and in the `device` option.
inline const char* name_of(Api api) {
  return api == Api::cuda ? "cuda" : "opencl";
}

/// The API that runs kernels which were compiled for a target.
Api api_for(std::string_view gpu_arch);

struct OpenclOptions {
  std::string library;                    // Empty for the process's own OpenCL, or else libOpenCL.so.1.
  std::string device;                     // As for opencl::choose_device.
  bool gpus_only = true;                  // Only a client that asks for OpenCL by name may get a CPU.
  std::string cache_directory;            // Where built programs are kept.
  std::uint64_t cache_bytes = 256U << 20; // 0 keeps none.
  bool operator==(const OpenclOptions&) const = default;
};

struct Drivers {
  std::string cuda_library = "libcuda.so.1";
  OpenclOptions opencl;
};

/// One for each choice, for the life of the process.
Device& find_device(const Drivers& drivers, Api api);

/// What measured rates are filed under, since a device's name cannot be had without starting its driver.
std::string path_to_device(const Drivers& drivers, Api api);

} // namespace perch::gpu
