#include "daemon/compiler/choose/adviser.h"

#include "daemon/compiler/map/variants.h"
#include "proto/choice_text.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* not_compiled = "the loop runs as it was written";
constexpr unsigned long hint_quota = 300'000;

/// The pairs of instances in different iterations of one run of the loop.
isl::union_map across_iterations(const Nest& nest, unsigned loop, const isl::union_map& pairs) {
  isl::union_map outer = isl::union_map::empty(nest.isl.get()); // { S0[t, i, j] -> [t] }, for the loop i.
  isl::union_map own = outer;                                   // { S0[t, i, j] -> [i] }
  for (const Statement& statement : nest.statements) {
    const unsigned depth = find(statement.loops, loop) - statement.loops.begin();
    if (depth == statement.loops.size())
      continue;
    isl::map counters = isl::map::from_domain(isl::set::universe(statement.domain.space()));
    for (unsigned d = 0; d < depth; ++d)
      counters = counters.flat_range_product(isl::map::from_pw_aff(variable_on(statement.domain.space(), d)));
    outer = outer.unite(counters);
    own = own.unite(isl::map::from_pw_aff(variable_on(statement.domain.space(), depth)));
  }
  return checked(pairs.intersect(outer.apply_range(outer.reverse()))
                     .subtract(own.apply_range(own.reverse()))
                     .intersect_params(nest.context));
}

/// Empty if the loop is parallel.
std::string why_not_parallel(const Nest& nest, const Site& site, const Dependences& dependences,
                             unsigned loop) {
  const isl::union_map carried = across_iterations(nest, loop, dependences.order);
  if (holds(carried.is_empty()))
    return {};
  for (unsigned array = 0; array < site.array_names.size(); ++array) {
    const isl::union_map all = accesses_where(nest, [&](const Access& a) { return a.array == array; });
    const isl::union_map writes =
        accesses_where(nest, [&](const Access& a) { return a.array == array && a.writes; });
    const isl::union_map conflicts = writes.apply_range(all.reverse());
    if (!holds(carried.intersect(conflicts.unite(conflicts.reverse())).is_empty()))
      return "an iteration may depend on an earlier one through " + site.array_names[array];
  }
  return "an iteration may depend on an earlier one";
}

} // namespace

std::vector<std::string> check_claims(Nest& nest, const Site& site, const Dependences& dependences,
                                      ArrayRef<unsigned> claims) {
  std::vector<std::string> doubts;
  for (const unsigned loop : claims) {
    const auto check = [&] { return why_not_parallel(nest, site, dependences, loop); };
    doubts.push_back(within_quota(nest.isl.get(), hint_quota, check).value_or("it takes too long to check"));
    if (doubts.back().empty())
      nest.parallel_hints.push_back(loop);
  }
  return doubts;
}

ArrayRef<Hint> Adviser::hints_on(const Remark& loop) const {
  const auto found = hints_.find({loop.function, loop.loop});
  return found == hints_.end() ? ArrayRef<Hint>() : ArrayRef(found->second);
}

ArrayRef<Hint> Adviser::hints_on(std::optional<LoopTag> loop) const {
  return loop ? hints_on(remarks_[*loop]) : ArrayRef<Hint>();
}

Choices Adviser::advise(const Site& site, const Choices& settled, const std::string& obstacle) {
  pending_.clear();
  Choices chosen = settled;
  for (const std::optional<LoopTag> loop : site.loops)
    for (const Hint& hint : hints_on(loop)) {
      if (hint.parallel || !hint.fault.empty())
        continue;
      const Choices with = merge(chosen, hint.choices);
      std::string& why = pending_[&hint];
      if (merge(settled, hint.choices) != merge(hint.choices, settled))
        why = "your own choice, or a tuning, overrules it";
      else if (with != merge(hint.choices, chosen))
        why = "an earlier hint in the nest overrules it";
      else if (!obstacle.empty())
        why = obstacle;
      else if (const Result<> possible = check_choices(with); !possible)
        why = possible.error();
      else
        chosen = with;
    }
  return chosen;
}

std::vector<unsigned> Adviser::parallel_claims(const Site& site) const {
  std::vector<unsigned> claims;
  for (auto [loop, tag] : enumerate(site.loops))
    if (any_of(hints_on(tag), [](const Hint& hint) { return hint.parallel; }))
      claims.push_back(loop);
  return claims;
}

void Adviser::answer_claims(const Site& site, ArrayRef<std::string> doubts) {
  for (auto [loop, why] : zip(parallel_claims(site), doubts))
    for (const Hint& hint : hints_on(site.loops[loop]))
      if (hint.parallel)
        pending_[&hint] = why;
}

void Adviser::conclude(bool gpu, bool cpu, bool gpu_reduces) {
  for (auto& [hint, why] : std::exchange(pending_, {})) {
    const Choices& wish = hint->choices;
    if (why.empty() && !gpu && !cpu)
      why = not_compiled;
    if (why.empty() && !gpu && (wish.gpu != GpuChoices{} || wish.device == Preference::gpu))
      why = "the nest has no code for the GPU";
    if (why.empty() && !cpu && (wish.cpu != CpuChoices{} || wish.device == Preference::cpu))
      why = "the nest has no code for the CPU";
    if (why.empty() && gpu_reduces && asks_for_tiles(wish.gpu))
      why = "a kernel that shares a reduction keeps its own sizes, so only the nest's others take it";
    // A loop may be in several nests: one for each route, and one for each copy that inlining made.
    if (auto [known, added] = outcomes_.emplace(hint, why); !known->second.empty())
      known->second = why;
  }
}

std::vector<std::string> Adviser::notes(const Remark& loop) const {
  std::vector<std::string> notes;
  for (const Hint& hint : hints_on(loop)) {
    const auto outcome = outcomes_.find(&hint);
    const std::string why = outcome != outcomes_.end() ? outcome->second : not_compiled;
    if (!hint.fault.empty())
      notes.push_back("ignored the malformed hint " + hint.text + ": " + hint.fault);
    else if (!why.empty())
      notes.push_back("ignored the hint " + hint.text + ": " + why);
    else
      notes.push_back("followed the hint " + hint.text);
  }
  return notes;
}

} // namespace perch::compiler
