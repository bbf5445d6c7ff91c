#include "daemon/compiler/map/describe.h"

#include "daemon/compiler/nest/update.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace perch::compiler {
namespace {

enum class LoopRole { gone, host, one_thread, in_thread, threads };

struct LoopFate {
  LoopRole role = LoopRole::gone;
  std::string axes;    // Along which the threads differ in its counter.
  bool skewed = false; // The host loops' counters go into it too.
  bool reduces = false;
  double trips = 0; // At most.
};

/// `counter` is { [h, x, y, z] -> [i] }.
bool is_fixed_without(const isl::map& counter, unsigned first, unsigned dimensions) {
  return holds(counter.project_out(isl::dim::in, first, dimensions).is_single_valued());
}

LoopFate fate_in(const Nest& nest, const Kernel& kernel, const Statement& statement, unsigned depth) {
  isl::map value = isl::map::from_pw_aff(variable_on(statement.domain.space(), depth));
  isl::map counter = map_from(kernel.place, statement.domain)->reverse().apply_range(value);
  auto [least, greatest] = range_of(nest, statement.domain, depth);
  LoopFate fate{.trips = greatest - least + 1};
  if (fate.trips <= 1)
    return fate;
  if (is_fixed_without(counter, kernel.host_depth(), kernel.dimensions)) {
    fate.role = LoopRole::host;
  } else if (!holds(counter.is_single_valued())) {
    fate.role = kernel.dimensions == 0 ? LoopRole::one_thread : LoopRole::in_thread;
  } else {
    fate.role = LoopRole::threads;
    fate.skewed = !is_fixed_without(counter, 0, kernel.host_depth());
    for (unsigned axis = 0; axis < kernel.dimensions; ++axis)
      if (!is_fixed_without(counter, kernel.host_depth() + axis, 1)) {
        fate.axes += fmt::format("{}{}", fate.axes.empty() ? " along " : " and ", "xyz"[axis]);
        fate.reduces |= kernel.reduced[axis];
      }
  }
  return fate;
}

/// A loop may be split between kernels. Its deepest statement speaks for it.
LoopFate fate_of(const Nest& nest, const Plan& plan, unsigned loop) {
  LoopFate fate;
  std::size_t deepest = 0;
  for (const Kernel& kernel : plan.kernels)
    for (unsigned index : kernel.statements) {
      const Statement& statement = nest.statements[index];
      auto position = find(statement.loops, loop);
      if (position == statement.loops.end() || statement.loops.size() <= deepest)
        continue;
      deepest = statement.loops.size();
      fate = fate_in(nest, kernel, statement, position - statement.loops.begin());
    }
  return fate;
}

std::string describe_array(const Nest& nest, const Site& site, const Placement& placement, unsigned index) {
  std::string out = fmt::format("array A{} ({}): ", index, site.array_names[index]);
  if (!placement.on_device)
    return out + "in registers\n";
  if (placement.info.role == ArrayRole::watched)
    return out + "read ahead of the nest, and checked for overlap\n";
  out += fmt::format("{}-byte elements{}\n", placement.info.element_size,
                     placement.info.role == ArrayRole::scratch ? ", on the device only" : "");
  auto line = [&](const char* verb, const isl::set& set, const char* note) {
    if (!holds(set.is_empty()))
      out += fmt::format("  {} the box around {}{}\n", verb, text(set.gist_params(nest.context)), note);
  };
  line("sends", placement.sent, placement.info.sent_is_touched ? "" : ", by a read that may fail");
  line("returns", placement.written, placement.info.masked ? ", through a mask" : "");
  return out;
}

std::string describe_variant(const Kernel& kernel, const Variant& variant) {
  if (variant.form == Variant::Form::combine)
    return "combines partial results\n";
  std::string out = fmt::format("block {}", fmt::join(variant.block(), "x"));
  if (variant.form == Variant::Form::tiled)
    out += fmt::format(", tile {}, each thread {} in runs of {}, unroll {}",
                       fmt::join(variant.shape.tile(), "x"), fmt::join(variant.shape.points, "x"),
                       variant.shape.run[0], variant.shape.unroll);
  if (variant.most_blocks != Sizes{})
    out += fmt::format(", grid at most {}", fmt::join(variant.most_blocks, "x"));
  out += variant.narrow ? ", 32-bit indices\n" : ", 64-bit indices\n";
  for (auto [index, staging] : enumerate(variant.stagings))
    for (const Stage& stage : staging.stages)
      out +=
          fmt::format("    shared A{}: {} with strides {}, loaded {} at a time{}\n", stage.array,
                      fmt::join(stage.sizes, "x"), fmt::join(stage.strides, ","), stage.vector,
                      kernel.lockstep->phases[index].chunked ? fmt::format(", depth {}", staging.depth) : "");
  return out;
}

std::string describe_kernel(const Nest& nest, const Kernel& kernel) {
  std::string out = fmt::format("host loops {}, thread dimensions {}, block {}\n", kernel.host_depth(),
                                kernel.dimensions, fmt::join(kernel.variants.front().block(), "x"));
  for (unsigned statement : kernel.statements) {
    const isl::set& domain = nest.statements[statement].domain;
    out += fmt::format("  launch and thread {}\n", text(map_from(kernel.place, domain)->gist_domain(domain)));
  }
  const char* means = kernel.variants.front().exchanges ? ", through local memory" : ", with shuffles";
  for (const Accumulator& accumulator : kernel.accumulators)
    out += fmt::format("  reduces A{} by {}{}\n", accumulator.array, name_of(accumulator.op),
                       kernel.reduced[0] ? means : "");
  for (auto [index, variant] : enumerate(kernel.variants))
    out += fmt::format("  variant {}: {}", index, describe_variant(kernel, variant));
  return out;
}

std::string describe_plan(const Nest& nest, const Site& site, const Plan& plan) {
  std::string out;
  for (auto [index, name] : enumerate(site.parameter_names))
    out += fmt::format("parameter p{} ({})\n", index, name);
  out += describe(nest);
  for (unsigned index = 0; index < nest.arrays.size(); ++index)
    out += describe_array(nest, site, plan.placements[index], index);
  for (auto [index, kernel] : enumerate(plan.kernels))
    out += fmt::format("kernel k{}: {}", index, describe_kernel(nest, kernel));
  return out;
}

std::string describe_loop(const LoopFate& fate) {
  switch (fate.role) {
  case LoopRole::host:
    return "runs in order around the launches";
  case LoopRole::one_thread:
    return "runs in order in a single GPU thread, between parallel kernels";
  case LoopRole::in_thread:
    return "runs in order inside each GPU thread";
  case LoopRole::threads:
    return std::string(fate.skewed ? "runs as wavefronts of GPU threads"
                                   : "runs in parallel as GPU threads") +
           fate.axes + (fate.reduces ? ", whose partial results are combined" : "");
  case LoopRole::gone:
    break;
  }
  return "is folded into the nest around it";
}

unsigned principal_loop(const Nest& nest, ArrayRef<LoopFate> fates) {
  constexpr double fair_number = 32;
  const Statement& deepest =
      *std::ranges::max_element(nest.statements, {}, [](const Statement& s) { return s.loops.size(); });
  for (unsigned loop : drop_end(deepest.loops))
    if (const LoopFate& fate = fates[loop];
        fate.role == LoopRole::threads && !fate.skewed && fate.trips >= fair_number)
      return loop;
  return deepest.loops.back();
}

} // namespace

Description describe(const Nest& nest, const Site& site, const Plan& plan) {
  Description description{describe_plan(nest, site, plan), {}};
  std::vector<LoopFate> fates;
  for (unsigned loop = 0; loop < site.loops.size(); ++loop)
    description.loops.push_back(describe_loop(fates.emplace_back(fate_of(nest, plan, loop))));
  description.principal_loop = principal_loop(nest, fates);
  description.reduces = any_of(plan.kernels, [](const Kernel& k) { return !k.accumulators.empty(); });
  return description;
}

} // namespace perch::compiler
