#include "daemon/compiler/map/map.h"

#include "daemon/compiler/map/fusion.h"
#include "daemon/compiler/map/kernels.h"
#include "daemon/compiler/map/placement.h"
#include "daemon/compiler/map/variants.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long mapping_quota = 3'000'000;
constexpr unsigned long fusion_quota = 1'000'000;

// A CPU is done with less than this before a single launch has started.
constexpr double fewest_operations = 20'000;
constexpr double fewest_threads = 32;

bool is_always_small(const Nest& nest, const std::vector<Kernel>& kernels) {
  double operations = 0;
  for (const Statement& statement : nest.statements)
    operations +=
        statement.trips ? fewest_operations : most_points(nest, statement.domain, 0) * statement.operations;
  return operations < fewest_operations ||
         all_of(
             kernels,
             [&](const Kernel& kernel) {
               return most_points(nest, kernel.points, kernel.host_depth()) < fewest_threads;
             });
}

/// True if a sequential loop stands beside the parallel ones with nearly as much work. One GPU thread is
/// about a hundred times slower than the CPU, so it is better to move the arrays twice.
bool has_heavy_sequential_loop(const Nest& nest, const std::vector<Kernel>& kernels) {
  std::vector<const Statement*> parallel;
  std::vector<const Statement*> sequential;
  for (const Kernel& kernel : kernels)
    for (unsigned index : kernel.statements)
      (kernel.dimensions > 0 ? parallel : sequential).push_back(&nest.statements[index]);
  std::size_t deepest =
      std::ranges::max(parallel, {}, [](const Statement* s) { return s->loops.size(); })->loops.size();
  return any_of(sequential, [&](const Statement* statement) {
    auto shares_main_loop = [&](const Statement* other) {
      return other->loops.size() == deepest && shared_depth(*statement, *other) > 0;
    };
    return statement->uneven ||
           (!statement->loops.empty() && statement->loops.size() + 1 >= deepest &&
            none_of(parallel, shares_main_loop) &&
            most_points(nest, statement->domain, 0) * statement->operations >= fewest_operations);
  });
}

Decline sequential() {
  return {"sequential", "each iteration depends on an earlier one", "put the loop inside a parallel one"};
}

} // namespace

Plan map_to_gpu(const Nest& nest, const Dependences& dependences, const isl::schedule& schedule,
                const BlockLimits& limits, bool force) {
  set_quota(nest.isl.get(), mapping_quota);
  Plan plan{.schedule = schedule, .kernels = find_kernels(nest, dependences, schedule), .limits = limits};
  if (plan.kernels.empty())
    throw sequential().finally();
  if (has_heavy_sequential_loop(nest, plan.kernels))
    throw sequential();
  if (!force && is_always_small(nest, plan.kernels))
    throw Decline("too small", "the nest is too small to gain from a GPU", "--force offloads it anyway")
        .finally();

  auto fused = [&] { return fuse(nest, dependences, plan.kernels); };
  if (nest.choices.gpu.fuse != Switch::off)
    plan.kernels = within_quota(nest.isl.get(), fusion_quota, fused).value_or(plan.kernels);
  for (Kernel& kernel : plan.kernels)
    align_points(nest, kernel);
  for (unsigned array = 0; array < nest.arrays.size(); ++array)
    plan.placements.push_back(place(nest, dependences, plan, array));
  add_variants(nest, plan);
  return plan;
}

} // namespace perch::compiler
