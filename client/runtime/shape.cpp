#include "client/runtime/shape.h"

#include <algorithm>
#include <bit>

namespace perch {
namespace {

std::uint64_t threads_in(const Triple& block) {
  return std::uint64_t{block[0]} * block[1] * block[2];
}

} // namespace

Shape choose_shape(const Triple& preferred, const std::int64_t* extents, const ShapeLimits& limits) {
  Shape shape;
  Triple& block = shape.block;
  Triple useful{};
  for (int d = 0; d < 3; ++d) {
    const std::uint64_t wanted = limits.steady ? preferred[d] : std::bit_ceil<std::uint64_t>(extents[d]);
    useful[d] = std::min<std::uint64_t>(wanted, limits.block[d]);
    block[d] = std::min(preferred[d], useful[d]);
  }

  // Neighbours in x touch neighbouring addresses, so x is the last to lose threads and the first to gain any.
  const std::uint64_t budget = std::clamp<std::uint64_t>(threads_in(preferred), 1, limits.threads);
  for (int d = 2; d >= 0; --d)
    while (threads_in(block) > budget && block[d] > 1)
      block[d] /= 2;
  for (int d = 0; d < 3; ++d)
    while (threads_in(block) * 2 <= budget && block[d] * 2 <= useful[d])
      block[d] *= 2;

  for (int d = 0; d < 3; ++d)
    shape.grid[d] = std::min<std::int64_t>((extents[d] - 1) / block[d] + 1, limits.grid[d]);
  return shape;
}

std::optional<Shape> exact_shape(const Triple& block, const std::int64_t* blocks, const ShapeLimits& limits) {
  Shape shape{.block = block};
  for (int d = 0; d < 3; ++d) {
    if (blocks[d] < 1 || blocks[d] > limits.grid[d] || block[d] > limits.block[d])
      return std::nullopt;
    shape.grid[d] = blocks[d];
  }
  return threads_in(block) <= limits.threads ? std::optional(shape) : std::nullopt;
}

} // namespace perch
