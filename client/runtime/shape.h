#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace perch {

using Triple = std::array<std::uint32_t, 3>; // x, y, z.

struct Shape {
  Triple grid{};
  Triple block{};
};

/// The most that a device allows for one kernel.
struct ShapeLimits {
  Triple grid;
  Triple block;
  std::uint32_t threads; // In a block.
  bool steady = false;   // The driver compiles a kernel anew for each block, so a block ignores the extents.
};

/// Fits a launch to its extents, each at least 1. `preferred` is the block for large extents, and no block
/// has more threads. The grid may cover only part of the extents, since kernels stride.
Shape choose_shape(const Triple& preferred, const std::int64_t* extents, const ShapeLimits& limits);

/// Nothing if the device cannot launch it.
std::optional<Shape> exact_shape(const Triple& block, const std::int64_t* blocks, const ShapeLimits& limits);

} // namespace perch
