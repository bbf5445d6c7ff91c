// One region's kernels on one device. Any thread may call anything here.
#pragma once

#include "client/cuda/device.h"
#include "client/runtime/shape.h"
#include "proto/artifact.h"

#include <functional>

namespace perch::cuda {

// The same on every GPU since compute capability 3.0.
inline constexpr Triple largest_grid{0x7fffffff, 65535, 65535};
inline constexpr Triple largest_block{1024, 1024, 64};

struct Kernel {
  CUfunc_st* function = nullptr;
  ShapeLimits limits;
};

/// Once `prepare` has been called, a program and its region must last as long as the process, or have an
/// `owner`.
struct Program {
  Device& device;
  const RegionInfo& region;
  const std::string& gpu_arch; // The cubin's.
  Preparation load;
  std::vector<Kernel> kernels;
  bool from_cubin = false;
  CUmod_st* module = nullptr;
  std::weak_ptr<void> owner; // The thread that loads the program keeps this alive.

  /// The last step of loading, if set. It runs on that thread, once `kernels` is filled in.
  std::function<Attempt<>(CUmod_st*)> inspect;
};

/// Why the program is known to be of no use, if it is. Cheap, and does not touch the driver.
std::optional<Fallback> known_obstacle(const Program& program);

/// What went wrong in starting the driver or loading the kernels, or null.
const Setback* known_setback(const Program& program);

/// The first call starts the driver and loads the kernels on another thread. Until that ends, a call that
/// does not `wait` falls back.
Attempt<> prepare(Program& program, bool wait);

/// Gives the kernels back to the driver, if it has them. No thread may be loading or running them, and no
/// graph may hold them.
void unload(Program& program) noexcept;

/// A cubin runs on its own major version, from its minor version on. One for "sm_90a" runs on 9.0 alone.
bool cubin_suits(std::string_view gpu_arch, int major, int minor);

} // namespace perch::cuda
