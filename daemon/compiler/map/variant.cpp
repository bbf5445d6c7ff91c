#include "daemon/compiler/map/variant.h"

#include <numeric>

using namespace llvm;

namespace perch::compiler {

// Along x a warp then starts on a sector. Along the others, enough for a vector.
unsigned Shape::tile_multiple(unsigned d) const {
  return std::lcm(std::gcd(tile(d), d == 0 ? warp_threads : vector_length(1)), run[d]);
}

std::vector<Numbers> Shape::offsets(const Variables& variables) const {
  std::vector<Numbers> all;
  for (const Numbers& zyx : all_below({points[2], points[1], points[0]})) {
    Numbers& offset = all.emplace_back(variables.end);
    for (unsigned d = 0; d < variables.dimensions(); ++d)
      offset[variables.point + d] = zyx[2 - d] / run[d] * run[d] * threads[d] + zyx[2 - d] % run[d];
  }
  return all;
}

std::vector<ShortStep> Shape::unrolled(const Variables& variables, const Phase& phase) const {
  std::vector<ShortStep> steps = phase.body;
  for (long iteration = 1; phase.chunked && iteration < unroll; ++iteration)
    for (const ShortStep& step : phase.body)
      steps.emplace_back(step).values[variables.step + phase.depth] = iteration;
  return steps;
}

Numbers Shape::multiples(const Variables& variables, const Phase& phase) const {
  Numbers all(variables.step + phase.depth, 1);
  for (unsigned d = 0; d < variables.dimensions(); ++d)
    all[variables.point + d] = run[d];
  if (phase.chunked)
    all.push_back(unroll);
  all.resize(variables.end, 0);
  return all;
}

// The box is cut into strips of `lanes` vectors. The loads go along a strip's row, then down the strip.
Numbers Stage::load_at(long n) const {
  Numbers at(sizes.size());
  at.back() = n % lanes;
  n /= lanes;
  for (std::size_t d = sizes.size() - 1; d-- > 0; n /= sizes[d])
    at[d] = n % sizes[d];
  at.back() = (at.back() + n * lanes) * vector;
  return at;
}

long Stage::loads() const {
  return std::reduce(sizes.begin(), sizes.end(), 1L, std::multiplies()) / vector;
}

std::vector<Run> Stage::stores() const {
  std::set<long> offsets;
  for (long i = 0; i < vector; ++i)
    offsets.insert(i * strides.back());
  Numbers multiples(sizes.size(), 1);
  multiples.back() = vector;
  return runs_over(offsets, Affine{strides}.multiple(multiples), vector);
}

Affine Stage::position(ArrayRef<Affine> within) const {
  Affine sum{Numbers(within.front().factors.size())};
  for (auto [subscript, stride] : zip_equal(within, strides))
    sum.add(subscript, stride);
  return sum;
}

unsigned size_of(const Type& type) {
  return type.getPrimitiveSizeInBits() / 8;
}

Sizes Variant::block() const {
  return {shape.threads[0], shape.threads[1] * shape.crew, shape.threads[2]};
}

unsigned Variant::shared_bytes() const {
  unsigned most = exchanges ? shape.all_threads() * sizeof(std::uint64_t) : 0;
  for (const Staging& staging : stagings)
    most = std::max(most, staging.bytes);
  return most;
}

} // namespace perch::compiler
