// One region's kernels on one device. Any thread may call anything here.
#pragma once

#include "client/device/device.h"
#include "proto/artifact.h"

#include <functional>

namespace perch::gpu {

/// Kernels that a driver has. Each API adds its handles, which only Device::unload gives back.
struct Image {
  virtual ~Image() = default;

  const char* form = "";           // What it was loaded from, for reports.
  std::vector<ShapeLimits> limits; // Parallels RegionInfo::kernels.
};

/// Once `prepare` has been called, a program and its region must last as long as the process, or have an
/// `owner`.
struct Program {
  Device& device;
  const RegionInfo& region;
  const std::string& gpu_arch; // The cubin's.
  Preparation load;
  std::unique_ptr<Image> image;
  std::weak_ptr<void> owner; // The thread that loads the program keeps this alive.

  /// For hand-written kernels: the last step of loading, on that thread, which may still refuse the image.
  std::function<Attempt<>(const Image&)> inspect;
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

} // namespace perch::gpu
