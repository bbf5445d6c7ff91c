#include "daemon/compiler/map/banks.h"

#include <llvm/ADT/SmallVectorExtras.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr long banks = 32;
constexpr long bank_bytes = 4;

// A pass that a conflict adds also stalls the other warps, which an instruction does not.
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

  /// Counts an instruction for each run, which each lane moves from its own start. Where a run lies only
  /// turns the banks, so runs of one length cost the same.
  void add(ArrayRef<long> starts, ArrayRef<Run> runs, long size) {
    std::map<unsigned, double> lengths;
    for (Run run : runs)
      ++lengths[run.length];
    for (auto [length, instructions] : lengths) {
      Cost one;
      one.add(map_to_vector(starts, [&](long start) { return (start - std::ranges::min(starts)) * size; }),
              length * size);
      passes += one.passes * instructions;
      conflicts += one.conflicts * instructions;
    }
  }
};

/// For each of the block's loads.
double cost_of_filling(const Stage& stage) {
  Affine position{stage.strides};
  Numbers starts;
  for (long n = 0; n < std::min<long>(warp_threads, stage.loads()); ++n)
    starts.push_back(position.at(stage.load_at(n)));
  Cost cost;
  cost.add(starts, stage.stores(), size_of(*stage.type));
  return cost.passes / static_cast<double>(starts.size());
}

/// What a warp's reads cost, when those of these steps are planned together.
Cost cost_of_reading(const Stage& stage, const Variables& variables, const Phase& phase, const Shape& shape,
                     ArrayRef<ShortStep> steps) {
  std::vector<Numbers> lanes;
  for (unsigned lane = 0; lane < std::min(warp_threads, shape.all_threads() / shape.crew); ++lane) {
    Numbers& first = lanes.emplace_back(variables.end);
    for (unsigned d = 0, rest = lane; d < variables.dimensions(); rest /= shape.threads[d++])
      first[variables.point + d] = long{rest % shape.threads[d]} * shape.run[d];
  }
  std::vector<Numbers> points = shape.offsets(variables);
  std::map<Numbers, std::set<long>> rows;
  for (const auto& [reader, within] : stage.readers) {
    Affine position = stage.position(within);
    Affine start{position.factors};
    std::set<long> distances;
    for (const Numbers& point : points)
      distances.insert(start.at(point));
    for (const ShortStep& step : steps)
      if (step.member == reader.first)
        for (long first = position.at(step.values); long distance : distances)
          rows[start.factors].insert(first + distance);
  }

  Cost cost;
  for (const auto& [factors, offsets] : rows) {
    Affine start{factors};
    cost.add(map_to_vector(lanes, [&](const Numbers& lane) { return start.at(lane); }),
             runs_over(offsets, start.multiple(shape.multiples(variables, phase)),
                       vector_length(size_of(*stage.type))),
             size_of(*stage.type));
  }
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
  std::vector<ShortStep> turn = shape.unrolled(variables, phase);
  double turns = phase.chunked ? static_cast<double>(depth) / shape.unroll : 1;
  Stage trial = stage;
  double least = INFINITY;
  bool conflicts = false;
  for (unsigned inner = stage.sizes.size(); inner-- > 0;)
    for (long padding : paddings) {
      set_strides(trial, inner, padding);
      Cost reading = cost_of_reading(trial, variables, phase, shape, turn);
      // A vector that serves later steps holds its registers until then, so one that serves one step is
      // better.
      reading.passes += cost_of_reading(trial, variables, phase, shape, turn.front()).passes *
                        static_cast<double>(turn.size()) / 4;
      // A strip is the whole row, or whole sectors of it.
      for (trial.lanes = row; trial.lanes > 0; --trial.lanes) {
        if (trial.lanes < row && (row % trial.lanes != 0 || trial.lanes > warp_threads ||
                                  trial.lanes * trial.vector * size_of(*trial.type) % sector_bytes != 0))
          continue;
        double cost =
            reading.passes * warps * turns + cost_of_filling(trial) * static_cast<double>(trial.loads());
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
