#include "daemon/compiler/analyse/analyse.h"

#include "daemon/compiler/analyse/accumulators.h"
#include "daemon/compiler/analyse/extremes.h"
#include "daemon/compiler/analyse/pivots.h"
#include "daemon/compiler/analyse/private_arrays.h"
#include "daemon/compiler/analyse/reductions.h"
#include "daemon/compiler/analyse/scalars.h"

namespace perch::compiler {
namespace {

constexpr unsigned long analysis_quota = 3'000'000;
constexpr unsigned long exact_quota = 500'000;

struct Accesses {
  isl::union_map reads;
  isl::union_map writes;
  isl::union_map kills; // The certain writes.
};

/// A certain write hides all that came before it. The order with those follows by transitivity.
Dependences direct_dependences(const Nest& nest, const Accesses& accesses) {
  auto sources_of = [&](const isl::union_map& sinks, const isl::union_map& sources) {
    return isl::union_access_info(sinks)
        .set_may_source(sources)
        .set_kill(accesses.kills)
        .set_schedule(nest.source_order)
        .compute_flow();
  };
  isl::union_flow flow = sources_of(accesses.reads, accesses.writes);
  isl::union_flow overwrites = sources_of(accesses.writes, accesses.reads.unite(accesses.writes));
  isl::union_map order = flow.may_dependence().unite(overwrites.may_dependence());
  return {checked(order.coalesce()), checked(flow.may_no_source().coalesce())};
}

/// Orders every two accesses to one element of which one writes. That allows the same schedules, and needs no
/// integer programming, but it cannot tell that an array is written before it is read.
Dependences all_conflicts(const Nest& nest, const Accesses& accesses) {
  isl::union_map conflicts = accesses.writes.apply_range(accesses.reads.unite(accesses.writes).reverse());
  isl::union_map times = nest.source_order.map();
  isl::union_map before = isl::manage(isl_union_map_lex_lt_union_map(times.copy(), times.copy()));
  return {checked(conflicts.unite(conflicts.reverse()).intersect(before).coalesce()), accesses.reads};
}

struct Findings {
  std::vector<Dependences> by_array;
  std::vector<Reduction> reductions;
};

Findings examine(const Nest& nest, const CompileOptions& options) {
  Findings findings;
  for (unsigned array = 0; array < nest.arrays.size(); ++array) {
    Accesses accesses{
        accesses_where(nest, [&](const Access& a) { return a.array == array && !a.writes; }),
        accesses_where(nest, [&](const Access& a) { return a.array == array && a.writes; }),
        accesses_where(nest, [&](const Access& a) { return a.array == array && a.writes && a.certain; })};
    auto direct =
        within_quota(nest.isl.get(), exact_quota, [&] { return direct_dependences(nest, accesses); });
    Dependences& own = findings.by_array.emplace_back(direct ? *direct : all_conflicts(nest, accesses));
    std::vector<Reduction> reductions = find_reductions(nest, array, options);
    relax(nest, array, reductions, own);
    llvm::append_range(findings.reductions, reductions);
  }
  return findings;
}

} // namespace

isl::union_map value_flow(const isl::union_map& writes, const isl::union_map& reads,
                          const isl::schedule& order) {
  return checked(isl::union_access_info(reads)
                     .set_must_source(writes)
                     .set_schedule(order)
                     .compute_flow()
                     .may_dependence());
}

Dependences analyse(Nest& nest, Site& site, const CompileOptions& options) {
  set_quota(nest.isl.get(), analysis_quota);
  gather_accumulators(nest);
  store_extremes_always(nest, site);
  for (unsigned array = 0; array < nest.arrays.size(); ++array)
    if (nest.arrays[array].scalar)
      expand_scalar(nest, array);
  Findings findings = examine(nest, options);
  if (expand_private_arrays(nest, site, findings.by_array))
    findings = examine(nest, options);
  if (split_at_pivots(nest, findings.by_array))
    findings = examine(nest, options);

  for (const Reduction& reduction : findings.reductions)
    adopt(nest, reduction);
  isl::union_map none = isl::union_map::empty(nest.isl.get());
  Dependences all{none, none, none, none};
  for (const Dependences& own : findings.by_array)
    for (auto part :
         {&Dependences::order, &Dependences::live_in, &Dependences::relaxed, &Dependences::commuting})
      all.*part = checked((all.*part).unite(own.*part));
  all.without_alarm = none;
  for (auto [array, own] : llvm::zip_equal(nest.arrays, findings.by_array))
    if (!array.alarm)
      all.without_alarm = checked(all.without_alarm.unite(own.order));
  return all;
}

std::string describe(const Dependences& dependences) {
  std::string out = "dependences " + text(dependences.order) + "\n";
  if (!holds(dependences.commuting.is_empty()))
    out += "relaxed " + text(dependences.relaxed) + "\ncommuting " + text(dependences.commuting) + "\n";
  return out;
}

} // namespace perch::compiler
