#include "daemon/compiler/map/staging.h"

#include "daemon/compiler/map/banks.h"

#include <fmt/format.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr long hopeless_bytes = 3L << 20;      // No GPU has nearly as much shared memory.
constexpr long fair_shared_bytes = 24L * 1024; // Leaves room for several blocks on a multiprocessor.
constexpr long most_loads = 64;                // By one thread for one chunk. They are written out.
constexpr long fair_bytes_loaded = 64; // Likewise. They wait in registers while the chunk before is computed.

// The first-level cache serves a few repeated reads as well as shared memory, and needs no barrier.
constexpr double least_gain = 3;

/// Reads of one array that stay a constant distance apart, but for the short loops.
struct Group {
  unsigned array;
  std::vector<Numbers> factors; // Of each subscript, up to the short loops.
  std::vector<std::pair<unsigned, unsigned>> readers;
};

class Stager {
public:
  Stager(const Nest& nest, const Kernel& kernel, const Phase& phase, const Shape& shape)
      : nest_(nest), kernel_(kernel), lockstep_(*kernel.lockstep), v_(lockstep_.variables), phase_(phase),
        shape_(shape), short_(v_.step + phase.depth + (phase.chunked ? 1 : 0)) {}

  std::vector<Group> groups() const {
    std::vector<Group> all;
    for (unsigned m : phase_.members)
      for (auto [a, reference] : enumerate(lockstep_.members[m].references)) {
        if (reference.way != Reference::Way::moved || !reference.unchanging)
          continue;
        Group own{access_of({m, a}).array};
        for (const Affine& subscript : reference.subscripts)
          own.factors.emplace_back(subscript.factors.begin(), subscript.factors.begin() + short_);
        auto same =
            find_if(all, [&](const Group& g) { return g.array == own.array && g.factors == own.factors; });
        (same == all.end() ? all.emplace_back(own) : *same).readers.emplace_back(m, a);
      }
    return all;
  }

  /// The box that the group reads while the block does `depth` iterations. Nothing if it could never fit.
  std::optional<Stage> stage(const Group& group, long depth) const {
    Stage stage{.array = group.array, .type = access_of(group.readers.front()).type};
    Numbers extents(short_, 1);
    Numbers multiples(short_, 1);
    for (unsigned d = 0; d < v_.dimensions(); ++d) {
      extents[v_.point + d] = shape_.tile(d);
      multiples[v_.point + d] = shape_.tile_multiple(d);
    }
    if (phase_.chunked)
      extents.back() = multiples.back() = depth;

    double bytes = size_of(group);
    for (auto [d, factors] : enumerate(group.factors)) {
      long least = LONG_MAX;
      long greatest = LONG_MIN;
      each_read(group, [&, d = d](const Reference& reference, const ShortStep& step) {
        least = std::min(least, reference.subscripts[d].at(step.values));
        greatest = std::max(greatest, reference.subscripts[d].at(step.values));
      });
      for (auto [factor, extent] : zip_equal(factors, extents))
        (factor < 0 ? least : greatest) += factor * (extent - 1);
      if (d + 1 == group.factors.size()) {
        stage.vector = vector_length(size_of(group));
        while (Affine{factors}.multiple(multiples) % stage.vector != 0 ||
               greatest - least + 1 < stage.vector || !may_align(nest_.arrays[group.array], stage.vector))
          stage.vector /= 2;
        least -= mod(least, stage.vector);
        greatest += stage.vector - 1 - mod(greatest, stage.vector);
      }
      stage.corner.push_back({factors, least});
      stage.corner.back().factors.resize(v_.end);
      stage.sizes.push_back(greatest - least + 1);
      bytes *= static_cast<double>(stage.sizes.back());
    }
    if (bytes > hopeless_bytes)
      return std::nullopt;
    for (auto reader : group.readers)
      stage.readers[reader] = within(stage, reference_of(reader));
    return stage;
  }

  /// How many times more traffic the reads would make without the stage.
  double gain(const Group& group, const Stage& stage, long depth) const {
    std::set<Numbers> distinct; // What one thread reads in one iteration.
    for (const Numbers& point : shape_.offsets(v_))
      each_read(group, [&](const Reference& reference, const ShortStep& step) {
        Numbers element;
        for (const Affine& subscript : reference.subscripts)
          element.push_back(subscript.at(point) + subscript.at(step.values) - subscript.constant);
        distinct.insert(element);
      });
    auto along_x = [&](const Numbers& factors) { return factors[v_.point] != 0; };
    double apart = any_of(drop_end(group.factors), along_x)
                       ? sector_bytes
                       : static_cast<double>(std::abs(group.factors.back()[v_.point]) * size_of(group));
    // A load that the whole warp shares moves less, but keeps the cache as busy as any other.
    double direct = std::clamp<double>(apart, size_of(group), sector_bytes) *
                    static_cast<double>(distinct.size() * depth) * shape_.all_threads() / shape_.crew;
    auto row = static_cast<double>(stage.sizes.back() * size_of(group));
    auto rows = static_cast<double>(stage.loads() * stage.vector) / static_cast<double>(stage.sizes.back());
    return direct / (std::max<double>(row, sector_bytes) * rows);
  }

  /// What is read in the launch. If the kernel leaves the array alone, the box around that does as well.
  isl::set readable(const Group& group) const {
    isl::set all;
    for (auto reader : group.readers) {
      const Statement& statement = nest_.statements[lockstep_.members[reader.first].statement];
      isl::set own = elements_by_point(nest_, kernel_, statement, access_of(reader))
                         .project_out(isl::dim::in, kernel_.host_depth(), kernel_.dimensions)
                         .wrap()
                         .flatten();
      all = checked(all.is_null() ? own : all.unite(own)).coalesce();
    }
    if (is_polyhedron(all) || touches(nest_, kernel_, group.array, true))
      return all;
    isl::set box = box_around(all.remove_divs().coalesce());
    return is_polyhedron(box) && holds(all.remove_divs().is_equal(all)) ? box : all;
  }

private:
  const Reference& reference_of(std::pair<unsigned, unsigned> reader) const {
    return lockstep_.members[reader.first].references[reader.second];
  }
  const Access& access_of(std::pair<unsigned, unsigned> reader) const {
    return nest_.statements[lockstep_.members[reader.first].statement].accesses[reader.second];
  }
  unsigned size_of(const Group& group) const { return nest_.arrays[group.array].element_size; }

  void each_read(const Group& group, function_ref<void(const Reference&, const ShortStep&)> visit) const {
    for (const ShortStep& step : phase_.body)
      for (auto reader : group.readers)
        if (reader.first == step.member)
          visit(reference_of(reader), step);
  }

  std::vector<Affine> within(const Stage& stage, const Reference& reference) const {
    std::vector<Affine> subscripts = reference.subscripts;
    for (auto [subscript, corner] : zip_equal(subscripts, stage.corner)) {
      subscript.constant -= corner.constant;
      std::fill_n(subscript.factors.begin(), v_.point, 0);
      std::fill_n(subscript.factors.begin() + v_.step, phase_.depth, 0);
    }
    return subscripts;
  }

  const Nest& nest_;
  const Kernel& kernel_;
  const Lockstep& lockstep_;
  const Variables& v_;
  const Phase& phase_;
  const Shape& shape_;
  unsigned short_; // The first variable of the short loops.
};

using Candidate = std::pair<const Group*, Stage>;

long bytes_of(const Stage& stage) {
  return stage.loads() * stage.vector * static_cast<long>(stage.type->getPrimitiveSizeInBits() / 8);
}

/// Those that gain most come first.
std::vector<Candidate> worthwhile(const Stager& stager, ArrayRef<Group> groups, long depth,
                                  double threshold) {
  std::multimap<double, Candidate, std::greater<>> ranked;
  for (const Group& group : groups)
    if (std::optional<Stage> stage = stager.stage(group, depth))
      if (double gain = stager.gain(group, *stage, depth); gain >= threshold)
        ranked.emplace(gain, Candidate(&group, std::move(*stage)));
  return {make_second_range(ranked).begin(), make_second_range(ranked).end()};
}

} // namespace

Staging plan_staging(const Nest& nest, const Kernel& kernel, const Phase& phase, const Shape& shape,
                     const GpuChoices& choices, long most_shared_bytes) {
  Staging staging{.depth = phase.chunked ? shape.unroll : 1};
  if (choices.shared == Switch::off || !kernel.accumulators.empty())
    return staging;
  Stager stager(nest, kernel, phase, shape);
  std::vector<Group> groups = stager.groups();
  // A crew is there to keep many loads in flight, whether or not they are reused.
  double threshold = choices.shared == Switch::on ? 0 : shape.crew > 1 && phase.chunked ? 0.5 : least_gain;
  long threads = shape.all_threads();
  long fair_bytes =
      std::min({fair_shared_bytes, most_shared_bytes * 3 / 4, threads * fair_bytes_loaded * 9 / 8});

  bool depth_given = phase.chunked && choices.depth != 0;
  long depth = depth_given ? choices.depth : staging.depth;
  std::size_t worth_staging = 0;
  auto is_fair = [&](long trial) {
    std::vector<Candidate> candidates = worthwhile(stager, groups, trial, threshold);
    long bytes = 0;
    for (const auto& [group, stage] : candidates)
      bytes += bytes_of(stage);
    return bytes <= fair_bytes && std::exchange(worth_staging, candidates.size()) <= candidates.size();
  };
  // A loop within another, such as a filter's row, is seldom as long as one that is alone.
  long deepest_chunk = phase.loops > 1 ? 16 : kernel.dimensions > 1 ? 32 : 128;
  if (phase.chunked && !depth_given && is_fair(depth))
    while (depth * 2 <= deepest_chunk && is_fair(depth * 2))
      depth *= 2;

  long loads = 0;
  for (auto& [group, stage] : worthwhile(stager, groups, depth, threshold)) {
    long own_loads = divideCeilSigned(stage.loads(), threads);
    bool fits = loads + own_loads <= most_loads && staging.bytes + bytes_of(stage) <= most_shared_bytes;
    bool smooth = fits && lay_out(stage, kernel.lockstep->variables, phase, shape, depth);
    long end =
        staging.bytes + (fits ? stage.elements * nest.arrays[stage.array].element_size : bytes_of(stage));
    if (!fits || end > most_shared_bytes) {
      if (depth_given && end > most_shared_bytes)
        throw Decline("choice",
                      fmt::format("depth {} needs {} bytes of shared memory or more, and a block has {}",
                                  depth, end, most_shared_bytes),
                      "choose a smaller depth or tile");
      continue;
    }
    stage.readable = stager.readable(*group);
    stage.offset = std::exchange(staging.bytes, alignTo(end, widest_access));
    staging.conflicts |= !smooth;
    staging.depth = depth;
    loads += own_loads;
    staging.stages.push_back(std::move(stage));
  }
  return staging;
}

} // namespace perch::compiler
