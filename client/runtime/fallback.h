// Every reason for which a call runs the original nest. docs/c-api.md explains the names.
#pragma once

#include <tl/expected.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <utility>

namespace perch {

enum class Fallback {
  no_cpu_back_end,
  no_opencl_back_end,
  no_cuda_back_end,
  preference,
  gpu_parts,
  scratch_memory,
  floating_point_mode,
  assumption,
  check_failed,
  unreadable,
  overlap,
  size_overflow,
  too_small,
  unprofitable,
  device_starting,
  no_driver,
  no_device,
  unsuitable_device,
  build_failed,
  load_failed,
  device_memory,
  host_memory,
  transfer_failed,
  launch_failed,
  driver_error,
  device_lost,
  kept_memory,
  module_pending,
  no_artifact,
  forked,
  exiting,
};

/// Reports use these, so they may not change.
inline constexpr std::array fallback_names{
    "no cpu back end",     "no opencl back end", "no cuda back end",
    "preference",          "parts on the gpu",   "out of scratch memory",
    "floating-point mode", "assumption failed",  "check failed",
    "unreadable memory",   "arrays overlap",     "size overflow",
    "too small",           "not profitable",     "device starting",
    "no driver",           "no device",          "unsuitable device",
    "kernel build failed", "kernel load failed", "out of device memory",
    "out of host memory",  "transfer failed",    "launch failed",
    "driver error",        "device lost",        "kept memory",
    "module pending",      "no artifact",        "forked child",
    "process exiting",
};
static_assert(fallback_names.size() == static_cast<std::size_t>(Fallback::exiting) + 1);

struct Setback {
  Fallback reason = Fallback::driver_error;
  std::string detail; // Such as the driver's own error. May be empty.
};

template <typename T = void>
using Attempt = tl::expected<T, Setback>;

inline tl::unexpected<Setback> fall_back(Fallback reason, std::string detail = {}) {
  return tl::unexpected<Setback>({reason, std::move(detail)});
}

inline tl::unexpected<Setback> fall_back(Setback setback) {
  return tl::unexpected<Setback>(std::move(setback));
}

} // namespace perch
