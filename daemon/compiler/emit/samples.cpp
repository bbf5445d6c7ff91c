#include "daemon/compiler/emit/samples.h"

#include <llvm/Analysis/ConstantFolding.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr std::uint64_t typical_size = 64;
constexpr std::uint64_t most_bytes = std::uint64_t{1} << 37; // More than a card has.
constexpr std::uint64_t most_count = std::uint64_t{1} << 62;

/// The counts for one value of each parameter.
class Folder {
public:
  Folder(const Counts& counts, ArrayRef<std::uint64_t> values) {
    for (auto [load, parameter] : counts.parameters)
      known_[load] = ConstantInt::get(load->getType(), values[parameter]);
  }

  bool is_true(Value* condition) {
    const Constant* constant = fold(condition);
    return constant && constant->isOneValue();
  }

  std::uint64_t sum(ArrayRef<Value*> doubles) {
    double total = 0;
    for (Value* value : doubles)
      if (const auto* constant = dyn_cast_or_null<ConstantFP>(fold(value)))
        total += constant->getValue().convertToDouble();
    return static_cast<std::uint64_t>(std::clamp(total, 0.0, static_cast<double>(most_count)));
  }

private:
  Constant* fold(Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction)
      return dyn_cast<Constant>(value);
    if (auto found = known_.find(value); found != known_.end())
      return found->second;
    SmallVector<Constant*, 4> operands;
    for (Value* operand : instruction->operands())
      operands.push_back(fold(operand));
    return known_[value] =
               is_contained(operands, nullptr)
                   ? nullptr
                   : ConstantFoldInstOperands(instruction, operands, instruction->getDataLayout());
  }

  DenseMap<Value*, Constant*> known_;
};

/// The parameters that the work depends on. A lower bound is not one: with it at 0, there is more to do.
std::vector<unsigned> find_sizes(const Nest& nest, const Counts& counts, std::vector<std::uint64_t>& values) {
  auto operations_with = [&](unsigned parameter, std::uint64_t value) {
    std::vector<std::uint64_t> changed = values;
    changed[parameter] = value;
    return Folder(counts, changed).sum(counts.operations);
  };
  for (unsigned p = 0; p < values.size(); ++p)
    values[p] = std::min(typical_size, maxUIntN(nest.parameters[p].bits) / 2);
  for (unsigned p = 0; p < values.size(); ++p)
    if (operations_with(p, 0) > operations_with(p, values[p]))
      values[p] = 0;
  std::vector<unsigned> sizes;
  for (unsigned p = 0; p < values.size(); ++p)
    if (operations_with(p, 0) < operations_with(p, values[p]))
      sizes.push_back(p);
  return sizes;
}

Sample sample_of(const Counts& counts, Folder& folder, std::uint64_t size) {
  Sample sample{size,
                folder.sum(counts.operations),
                folder.sum(counts.threaded),
                folder.sum(counts.forks),
                folder.sum(counts.bytes_to_device),
                folder.sum(counts.bytes_to_host),
                folder.sum(counts.bytes_held)};
  for (const Counts::Kernel& kernel : counts.kernels)
    sample.kernels.push_back(
        {folder.sum(kernel.launches), folder.sum(kernel.threads), folder.sum(kernel.operations)});
  return sample;
}

} // namespace

void take_samples(const Nest& nest, const Site& site, const Counts& counts, RegionInfo& region) {
  std::vector<std::uint64_t> values(nest.parameters.size());
  std::uint64_t largest = most_count;
  for (unsigned p : find_sizes(nest, counts, values)) {
    largest = std::min(largest, maxUIntN(nest.parameters[p].bits) / 2);
    if (!is_contained(region.sizes, site.parameter_names[p]))
      region.sizes.push_back(site.parameter_names[p]);
  }
  if (region.sizes.empty()) {
    Folder folder(counts, values);
    region.samples = {sample_of(counts, folder, 0)};
    return;
  }

  // The other parameters, such as a row's pitch, grow along. A guard that never passes that way is ignored,
  // but one that stops passing marks the end of an array of fixed size.
  bool was_allowed = false;
  for (std::uint64_t size = 2; size <= largest; size *= 2) {
    for (auto [value, parameter] : zip_equal(values, nest.parameters))
      value = value == 0 ? 0 : std::min(size, maxUIntN(parameter.bits) / 2);
    Folder folder(counts, values);
    Sample sample = sample_of(counts, folder, size);
    bool allowed = folder.is_true(counts.allowed);
    if ((was_allowed && !allowed) || sample.bytes_held > most_bytes || sample.operations == most_count)
      break;
    was_allowed = allowed && sample.operations >= typical_size;
    if (sample.operations > 0)
      region.samples.push_back(std::move(sample));
  }
}

} // namespace perch::compiler
