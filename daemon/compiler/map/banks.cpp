#include "daemon/compiler/map/banks.h"

#include <llvm/ADT/SmallVectorExtras.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr long banks = 32;
constexpr long bank_bytes = 4;
constexpr long sector_bytes = 32;

// Repeated loads are later merged, which the count here does not see, so a layout must not trade conflicts for
// fewer instructions.
constexpr double conflict_weight = 4;

struct Cost {
  double passes = 0;
  double conflicts = 0;

  /// Counts an instruction in which each lane moves `bytes` at its own address. The banks serve a row of
  /// words at once, so 8 bytes go half a warp at a time, and 16 a quarter.
  void add(ArrayRef<long> addresses, long bytes) {
    std::size_t together = banks * bank_bytes / std::max(bytes, bank_bytes);
    passes += 1; // For issuing it.
    for (std::size_t first = 0; first < addresses.size(); first += together) {
      SmallVector<long, banks> words;
      std::array<long, banks> demand{};
      for (long address : addresses.drop_front(first).take_front(together))
        if (long word = address / bank_bytes; !is_contained(words, word))
          ++demand[words.emplace_back(word) % banks];
      auto extra = static_cast<double>(std::ranges::max(demand) - 1);
      passes += 1 + extra * conflict_weight;
      conflicts += extra;
    }
  }

  /// Counts an instruction for each run, which each lane moves from its own start.
  void add(ArrayRef<long> starts, ArrayRef<Run> runs, long size) {
    for (Run run : runs) {
      SmallVector<long, warp_threads> addresses;
      for (long start : starts)
        addresses.push_back((start + run.first) * size);
      add(addresses, run.length * size);
    }
  }
};

long size_of(const Stage& stage) {
  return static_cast<long>(stage.type->getPrimitiveSizeInBits() / 8);
}

/// For each of the block's loads.
double cost_of_filling(const Stage& stage) {
  Affine position{stage.strides};
  Numbers starts;
  for (long n = 0; n < std::min<long>(warp_threads, stage.loads()); ++n)
    starts.push_back(position.at(stage.load_at(n)));
  Cost cost;
  cost.add(starts, stage.stores(), size_of(stage));
  return cost.passes / static_cast<double>(starts.size());
}

/// For one warp, in one iteration of the long loop. A few of the short steps stand for all.
Cost cost_of_reading(const Stage& stage, const Variables& variables, const Phase& phase, const Shape& shape) {
  constexpr std::size_t sampled_steps = 6;
  std::vector<Numbers> lanes;
  for (unsigned lane = 0; lane < std::min(warp_threads, shape.all_threads() / shape.crew); ++lane) {
    Numbers& first = lanes.emplace_back(variables.end);
    for (unsigned d = 0, rest = lane; d < variables.dimensions(); rest /= shape.threads[d++])
      first[variables.point + d] = long{rest % shape.threads[d]} * shape.run[d];
  }
  std::vector<Numbers> points = shape.offsets(variables);
  Numbers multiples = shape.multiples(variables, phase);

  SmallVector<const ShortStep*> steps;
  for (const ShortStep& step : phase.body)
    if (any_of(make_first_range(stage.readers), [&](auto reader) { return reader.first == step.member; }))
      steps.push_back(&step);
  std::size_t samples = std::min(steps.size() * (phase.chunked ? 2 : 1), sampled_steps);
  Cost cost;
  for (std::size_t i = 0; i < samples; ++i) {
    ShortStep step = *steps[i * steps.size() / samples];
    if (phase.chunked)
      step.values[variables.step + phase.depth] = static_cast<long>(i % shape.unroll);
    std::map<Numbers, std::set<long>> offsets;
    for (const auto& [reader, within] : stage.readers)
      if (Affine position = stage.position(within); reader.first == step.member)
        for (const Numbers& point : points)
          offsets[position.factors].insert(position.at(point) + position.at(step.values) - position.constant);
    for (const auto& [factors, own] : offsets) {
      Affine start{factors};
      cost.add(map_to_vector(lanes, [&](const Numbers& lane) { return start.at(lane); }),
               runs_over(own, start.multiple(multiples), vector_length(size_of(stage))), size_of(stage));
    }
  }
  cost.passes *= static_cast<double>(steps.size()) / static_cast<double>(samples);
  return cost;
}

/// Dimension `inner` is the contiguous one, with `padding` after each of its rows.
void set_strides(Stage& stage, unsigned inner, long padding) {
  stage.strides.assign(stage.sizes.size(), 1);
  stage.elements = stage.sizes[inner] + padding;
  for (unsigned d = stage.sizes.size(); d-- > 0;)
    if (d != inner)
      stage.strides[d] = std::exchange(stage.elements, stage.elements * stage.sizes[d]);
}

} // namespace

bool lay_out(Stage& stage, const Variables& variables, const Phase& phase, const Shape& shape, long depth) {
  constexpr long paddings[] = {0, 1, 2, 3, 4, 5, 6, 8, 12, 16};
  long row = stage.sizes.back() / stage.vector;
  double warps = std::ceil(static_cast<double>(shape.all_threads()) / shape.crew / warp_threads);
  Stage trial = stage;
  double least = INFINITY;
  bool conflicts = false;
  for (unsigned inner = stage.sizes.size(); inner-- > 0;)
    for (long padding : paddings) {
      set_strides(trial, inner, padding);
      Cost reading = cost_of_reading(trial, variables, phase, shape);
      // A strip is the whole row, or whole sectors of it.
      for (trial.lanes = row; trial.lanes > 0; --trial.lanes) {
        if (trial.lanes < row && (row % trial.lanes != 0 || trial.lanes > warp_threads ||
                                  trial.lanes * trial.vector * size_of(trial) % sector_bytes != 0))
          continue;
        double cost = reading.passes * warps * static_cast<double>(depth) +
                      cost_of_filling(trial) * static_cast<double>(trial.loads());
        if (cost < least) {
          least = cost;
          stage = trial;
          conflicts = reading.conflicts > 0;
        }
      }
    }
  return !conflicts;
}

} // namespace perch::compiler
