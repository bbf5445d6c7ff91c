// What the tuner varies. The compiler has the last word on what is possible, so these only avoid the absurd.
#include "cli/tune/search.h"

#include <algorithm>

namespace perch::cli {
namespace {

using Triple = std::array<std::uint32_t, 3>;

constexpr std::uint32_t warp = 32;
constexpr std::uint32_t largest_block = 1024;
constexpr std::uint32_t most_points = 128; // For each thread.

std::uint32_t product(const Triple& sizes) {
  return sizes[0] * sizes[1] * sizes[2];
}

/// Sets one field to each of the values.
template <typename Value>
Axis among(std::vector<Value> values, const auto& field) {
  return [values = std::move(values), field](const Choices& from) {
    std::vector<Choices> all(values.size(), from);
    for (std::size_t i = 0; i < values.size(); ++i)
      field(all[i]) = values[i];
    return all;
  };
}

/// A block, and the points that each of its threads computes.
struct Shape {
  Triple block;
  Triple points;
};

Shape shape_of(const GpuChoices& chosen, const KernelInfo& defaults) {
  const bool set = chosen.block[0] != 0;
  Shape shape{set ? chosen.block : defaults.block, set ? chosen.tile : defaults.tile};
  for (int d = 0; d < 3; ++d) {
    shape.block[d] = std::max(shape.block[d], 1U);
    shape.points[d] = std::max(shape.points[d] / shape.block[d], 1U);
  }
  return shape;
}

bool is_sensible(const Shape& shape) {
  return product(shape.block) >= warp && product(shape.block) <= largest_block &&
         product(shape.points) >= 1 && product(shape.points) <= most_points;
}

/// Doubles one of `part`'s sizes and halves the second, if there is one, and then the reverse.
Axis reshaping(const KernelInfo& defaults, Triple Shape::* part, unsigned first,
               std::optional<unsigned> second = {}) {
  return [=](const Choices& from) {
    std::vector<Choices> all;
    for (const bool grows : {true, false}) {
      Shape shape = shape_of(from.gpu, defaults);
      Triple& sizes = shape.*part;
      sizes[first] = grows ? sizes[first] * 2 : sizes[first] / 2;
      if (second)
        sizes[*second] = grows ? sizes[*second] / 2 : sizes[*second] * 2;
      if (!is_sensible(shape))
        continue;
      GpuChoices& gpu = all.emplace_back(from).gpu;
      gpu.block = gpu.tile = {};
      for (unsigned d = 0; d < defaults.dimensions; ++d) {
        gpu.block[d] = shape.block[d];
        gpu.tile[d] = shape.block[d] * shape.points[d];
      }
    }
    return all;
  };
}

} // namespace

std::vector<Axis> gpu_axes(const KernelInfo& defaults) {
  std::vector<Axis> axes;
  for (Triple Shape::* part : {&Shape::points, &Shape::block})
    for (unsigned d = defaults.dimensions; d-- > 0;)
      axes.push_back(reshaping(defaults, part, d));
  if (defaults.dimensions >= 2)
    axes.push_back(reshaping(defaults, &Shape::block, 0, 1));
  const bool shares = defaults.shared_bytes > 0;
  if (shares)
    axes.push_back(among<std::uint32_t>({8, 16, 32, 64}, [](Choices& c) -> auto& { return c.gpu.depth; }));
  axes.push_back(among<std::uint32_t>({1, 2, 4, 8, 16}, [](Choices& c) -> auto& { return c.gpu.unroll; }));
  axes.push_back(
      among<Switch>({shares ? Switch::off : Switch::on}, [](Choices& c) -> auto& { return c.gpu.shared; }));
  return axes;
}

std::vector<Axis> cpu_axes(const CpuInfo& defaults, std::size_t loops, std::uint32_t threads) {
  std::vector<Axis> axes;
  if (loops >= 2) {
    for (std::size_t d = 0; d < std::min<std::size_t>(loops, 3); ++d)
      axes.push_back(among(d == 0 ? std::vector<std::uint32_t>{64, 256, 1024, 4096}
                                  : std::vector<std::uint32_t>{16, 64, 128, 256},
                           [d](Choices& c) -> auto& { return c.cpu.tile[d]; }));
    axes.push_back(among<std::uint32_t>({1, 2, 4, 6, 8}, [](Choices& c) -> auto& { return c.cpu.unroll; }));
  }
  if (!defaults.threaded || threads < 2)
    return axes;
  axes.push_back(among<std::uint32_t>({threads / 2, std::max(threads / 4, 1U)},
                                      [](Choices& c) -> auto& { return c.cpu.threads; }));
  axes.push_back(among<Dealing>({Dealing::fixed, Dealing::dynamic, Dealing::guided},
                                [](Choices& c) -> auto& { return c.cpu.dealing; }));
  axes.push_back(among<std::uint32_t>({1, 4, 16}, [](Choices& c) -> auto& { return c.cpu.chunk; }));
  return axes;
}

} // namespace perch::cli
