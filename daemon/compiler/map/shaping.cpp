// The sizes here follow from what all of NVIDIA's cards since Volta have in common: a thread can hold about
// 64 words of results and still let three blocks of 128 share a multiprocessor, and the memory bus is full
// only when each thread has several wide loads in flight. `perch tune` refines them for one card.

#include "daemon/compiler/map/shaping.h"

#include <fmt/format.h>

#include <numeric>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned result_words = 64;
constexpr unsigned body_operations = 2560; // What a thread's straight-line code may grow to.
constexpr unsigned light_operations = 24;  // A statement with no more than this waits for memory.
constexpr unsigned most_points_of_thread = 256;
constexpr unsigned most_threads_along_z = 64;

/// What the kernel's most deeply nested phase does.
struct Profile {
  unsigned loops = 0;
  unsigned operations = 0; // Of a point, in one turn of the long loops.
  unsigned words = 0;      // That a point holds throughout.
  unsigned size = 1;       // Of its largest elements.
  bool contiguous = false; // Neighbours along x touch neighbouring elements.
  bool strided = false;    // Or elements far apart.
  bool streams = false;    // Some read gets a new element at each point and each turn.
  /// [a][b]: in the long loop, some read is the same all along dimension a, and differs along b.
  std::array<std::array<bool, 3>, 3> repeats{};
  std::array<bool, 3> overlaps{}; // Neighbours along this dimension read some of the same elements.

  /// The dimension that makes an outer product with x, as a matrix product's rows do with its columns.
  std::optional<unsigned> partner() const {
    for (unsigned d : {1, 2})
      if (repeats[0][d] && repeats[d][0])
        return d;
    return std::nullopt;
  }
};

class Profiler {
public:
  Profiler(const Nest& nest, const Lockstep& lockstep)
      : nest_(nest), lockstep_(lockstep), v_(lockstep.variables) {}

  Profile run() {
    const Phase& principal = *std::ranges::max_element(
        lockstep_.phases, {}, [&](const Phase& phase) { return std::pair(phase.loops, operations(phase)); });
    profile_.loops = principal.loops;
    for (const Phase& phase : lockstep_.phases)
      if (phase.loops == principal.loops)
        profile_.operations += operations(phase);
    for (const Cell& cell : lockstep_.cells)
      if (cell.first <= principal.part && principal.part <= cell.last) {
        unsigned size = nest_.arrays[cell.array].element_size;
        profile_.words += divideCeil(size, 4);
        if (!cell.subscripts.empty() && principal.loops == 0)
          note_layout(cell.subscripts, size);
      }
    for (const Phase& phase : lockstep_.phases)
      if (phase.loops == principal.loops)
        for (const ShortStep& step : phase.body)
          note(phase, step);
    return profile_;
  }

private:
  unsigned operations(const Phase& phase) const {
    unsigned sum = 0;
    for (const ShortStep& step : phase.body)
      sum += nest_.statements[lockstep_.members[step.member].statement].operations + 1;
    return sum;
  }

  static unsigned varying(ArrayRef<Affine> subscripts, unsigned variable) {
    return count_if(subscripts, [&](const Affine& subscript) { return subscript.factors[variable] != 0; });
  }

  void note_layout(ArrayRef<Affine> subscripts, unsigned size) {
    profile_.size = std::max(profile_.size, size);
    profile_.strided |= varying(subscripts.drop_back(), v_.point) > 0;
    profile_.contiguous |= varying(subscripts, v_.point) == 1 && subscripts.back().factors[v_.point] == 1;
  }

  void note(const Phase& phase, const ShortStep& step) {
    const Member& member = lockstep_.members[step.member];
    for (auto [access, reference] :
         zip_equal(nest_.statements[member.statement].accesses, member.references)) {
      const std::vector<Affine>& subscripts = reference.subscripts;
      if (subscripts.empty() || (reference.way == Reference::Way::cell && phase.loops > 0))
        continue;
      note_layout(subscripts, nest_.arrays[access.array].element_size);
      if (access.writes)
        continue;
      unsigned turn = v_.step + phase.depth;
      bool moves = phase.chunked && varying(subscripts, turn) > 0;
      auto varies = [&](unsigned d) { return varying(subscripts, v_.point + d) > 0; };
      bool slides = false;
      for (unsigned d = 0; d < v_.dimensions(); ++d) {
        for (unsigned other = 0; other < v_.dimensions(); ++other)
          profile_.repeats[d][other] |= moves && !varies(d) && varies(other);
        bool own = moves && any_of(subscripts, [&](const Affine& s) {
                     return std::abs(s.factors[v_.point + d]) == 1 && std::abs(s.factors[turn]) == 1;
                   });
        slides |= own;
        profile_.overlaps[d] |= own || meets_neighbour(access.array, subscripts, step.values, d);
      }
      profile_.streams |= moves && !slides && varies(0);
      seen_.insert({access.array, at(subscripts, step.values, 0, 0)});
    }
  }

  /// The subscripts at a short step, and `distance` points along a dimension.
  std::vector<Affine> at(std::vector<Affine> subscripts, ArrayRef<long> values, unsigned d,
                         long distance) const {
    for (Affine& subscript : subscripts)
      subscript.constant = subscript.at(values) + subscript.factors[v_.point + d] * distance;
    return subscripts;
  }

  bool meets_neighbour(unsigned array, const std::vector<Affine>& subscripts, ArrayRef<long> values,
                       unsigned d) const {
    return varying(subscripts, v_.point + d) > 0 && (seen_.contains({array, at(subscripts, values, d, 1)}) ||
                                                     seen_.contains({array, at(subscripts, values, d, -1)}));
  }

  const Nest& nest_;
  const Lockstep& lockstep_;
  const Variables& v_;
  Profile profile_;
  std::set<std::pair<unsigned, std::vector<Affine>>> seen_;
};

Shape shape_of(const Profile& profile, Sizes threads, Sizes points) {
  Shape shape{threads, points};
  // Each halving takes from the dimension that has most.
  while (shape.all_points() > 1 && (shape.all_points() * profile.words > result_words ||
                                    shape.all_points() * profile.operations > body_operations))
    *std::ranges::max_element(shape.points) /= 2;
  shape.run = shape.points;
  bool vectors = (profile.loops > 0 && profile.partner()) || (profile.contiguous && !profile.strided);
  shape.run[0] = vectors ? std::min(shape.points[0], vector_length(profile.size)) : 1;
  if (profile.loops > 0)
    shape.unroll = std::bit_floor(
        std::clamp(body_operations * 3 / 2 / (shape.all_points() * profile.operations), 1U, 8U));
  return shape;
}

/// A warp combines what its lanes have gathered along x. A kept dimension has one point for each thread.
Shape reducing_shape(const Profile& profile, const Kernel& kernel) {
  auto reduced = ArrayRef(kernel.reduced).take_front(kernel.dimensions);
  unsigned first_kept = find(reduced, false) - reduced.begin();
  Sizes threads{first_kept == 0 ? 128 : warp_threads, 1, 1};
  Sizes points{1, 1, 1};
  if (first_kept > 0)
    threads[first_kept < kernel.dimensions ? first_kept : std::min(kernel.dimensions - 1, 1U)] *= 8;
  unsigned vector = vector_length(profile.size);
  points[find(reduced, true) - reduced.begin()] = first_kept == 0          ? 8
                                                  : kernel.dimensions == 1 ? 4 * vector
                                                                           : 2 * vector;
  return shape_of(profile, threads, points);
}

std::vector<Shape> looping_shapes(const Profile& profile, unsigned dimensions) {
  if (dimensions == 1 && profile.streams) {
    // There is only one thread's work in each row, which is too little to keep the bus busy.
    Shape shape = shape_of(profile, {warp_threads, 1, 1}, {1, 1, 1});
    shape.crew = 8;
    return {shape};
  }
  if (dimensions == 1)
    return {shape_of(profile, {128, 1, 1}, {profile.overlaps[0] ? 8U : 2U, 1, 1}),
            shape_of(profile, {128, 1, 1}, {1, 1, 1})};
  if (profile.partner() == 1)
    return {shape_of(profile, {16, 8, 1}, {8, 8, 1}), shape_of(profile, {16, 8, 1}, {4, 4, 1})};
  if (profile.partner() == 2)
    return {shape_of(profile, {8, 8, 2}, {4, 1, 8}), shape_of(profile, {warp_threads, 4, 1}, {1, 1, 4})};
  bool reuses_rows = profile.overlaps[1] || profile.repeats[1][0];
  return {shape_of(profile, {warp_threads, 8, 1}, {profile.overlaps[0] ? 4U : 1U, reuses_rows ? 4U : 1U, 1})};
}

Shape flat_shape(const Profile& profile, unsigned dimensions) {
  unsigned vector = profile.operations <= 8 * light_operations ? vector_length(profile.size) : 1;
  unsigned more = profile.operations <= light_operations ? 2 : 1;
  if (dimensions == 1)
    return shape_of(profile, {256, 1, 1}, {vector * more, 1, 1});
  if (profile.strided)
    return shape_of(profile, {warp_threads, 8, 1}, {profile.size <= 4 ? 2U : 1U, 4, 1});
  Sizes points{vector, more, 1};
  if (profile.overlaps[1] || profile.overlaps[2])
    points = profile.overlaps[2] ? Sizes{vector, 1, 4} : Sizes{vector, 4, 1};
  return shape_of(profile, {warp_threads, 8, 1}, points);
}

double product(const Sizes& sizes) {
  return 1.0 * sizes[0] * sizes[1] * sizes[2];
}

/// Halves the sizes that the user left open, which are powers of two, until the product is at most `wanted`.
void make_room(Sizes& sizes, const Sizes& given, double wanted) {
  for (unsigned d = sizes.size(); d-- > 0;)
    while (given[d] == 0 && sizes[d] > 1 && product(sizes) > wanted)
      sizes[d] /= 2;
}

[[noreturn]] void refuse(const std::string& message) {
  throw Decline("choice", message, "choose other sizes");
}

} // namespace

std::vector<Shape> choose_shapes(const Nest& nest, const Kernel& kernel) {
  Profile profile = Profiler(nest, *kernel.lockstep).run();
  if (!kernel.accumulators.empty())
    return {reducing_shape(profile, kernel)};
  if (profile.loops == 0)
    return {flat_shape(profile, kernel.dimensions)};
  std::vector<Shape> shapes = looping_shapes(profile, kernel.dimensions);
  if (shapes.size() > 1 && shapes.back().all_points() >= shapes.front().all_points())
    shapes.pop_back();
  return shapes;
}

Shape narrowed_to(Shape shape, unsigned threads) {
  while (shape.crew > 1 && shape.all_threads() > threads)
    shape.crew /= 2;
  make_room(shape.threads, {}, threads);
  return shape;
}

Shape with_choices(Shape shape, unsigned dimensions, const GpuChoices& choices, const BlockLimits& limits) {
  shape = narrowed_to(shape, limits.threads);
  const Shape own = shape;
  for (unsigned d = 0; d < dimensions; ++d)
    if (choices.block[d] != 0) {
      shape.threads[d] = choices.block[d];
      shape.crew = 1;
    } else if (choices.tile[d] != 0) {
      shape.threads[d] = std::gcd(shape.threads[d], choices.tile[d]);
    }
  make_room(shape.threads, choices.block, product(own.threads));

  for (unsigned d = 0; d < dimensions; ++d) {
    if (choices.tile[d] == 0)
      continue;
    if (choices.tile[d] % shape.threads[d] != 0)
      refuse(fmt::format("a tile of {} along {} is no multiple of the block's {}", choices.tile[d], "xyz"[d],
                         shape.threads[d]));
    shape.points[d] = choices.tile[d] / shape.threads[d];
  }
  make_room(shape.points, choices.tile, product(own.points));
  shape.run = {std::gcd(own.run[0], shape.points[0]), shape.points[1], shape.points[2]};

  if (product(shape.threads) > limits.threads || shape.threads[2] > most_threads_along_z)
    refuse(fmt::format("a block of {}x{}x{} has over {} threads, or over {} along z", shape.threads[0],
                       shape.threads[1], shape.threads[2], limits.threads, most_threads_along_z));
  if (product(shape.points) > most_points_of_thread)
    refuse(fmt::format("the tile gives each thread {} points, and its registers hold at most {}",
                       product(shape.points), most_points_of_thread));

  if (choices.unroll != 0)
    shape.unroll = choices.unroll;
  if (choices.depth != 0)
    shape.unroll = std::gcd(shape.unroll, choices.depth);
  if (1.0 * shape.unroll * shape.all_points() > 8 * most_points_of_thread)
    refuse(fmt::format("unroll {} would write out the statements more than {} times", shape.unroll,
                       8 * most_points_of_thread));
  return shape;
}

} // namespace perch::compiler
