#include "daemon/compiler/analyse/reductions.h"

#include "daemon/compiler/nest/edit.h"

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long relaxing_quota = 500'000;

/// True if another access of the same instance may reach the element. It would miss a partial result.
bool is_shared(const Nest& nest, const Statement& statement, const Access& read, const Access& write) {
  return any_of(statement.accesses, [&](const Access& other) {
    return other.array == write.array && &other != &read && &other != &write &&
           !holds(elements_of(nest, other).is_disjoint(elements_of(nest, write)));
  });
}

/// An array's accesses, sorted by what they may change places with.
struct Kinds {
  isl::union_map reads; // These three leave out the updates.
  isl::union_map writes;
  isl::union_map kills;
  isl::union_map updates;
  std::map<std::pair<Update::Operator, const Type*>, isl::union_map> alike;
};

Kinds sort_accesses(const Nest& nest, unsigned array, ArrayRef<Reduction> reductions) {
  isl::union_map none = isl::union_map::empty(nest.isl.get());
  Kinds kinds{.updates = none};
  SmallPtrSet<const Access*, 8> updating;
  for (const Reduction& reduction : reductions) {
    const std::vector<Access>& accesses = nest.statements[reduction.statement].accesses;
    const Access& write = accesses[reduction.update.write];
    updating.insert({&accesses[reduction.update.read], &write});
    isl::union_map& alike = kinds.alike.try_emplace({reduction.update.op, write.type}, none).first->second;
    alike = alike.unite(elements_of(nest, write));
    kinds.updates = kinds.updates.unite(elements_of(nest, write));
  }
  auto plain = [&](const Access& a) { return a.array == array && !updating.contains(&a); };
  kinds.reads = accesses_where(nest, [&](const Access& a) { return plain(a) && !a.writes; });
  kinds.writes = accesses_where(nest, [&](const Access& a) { return plain(a) && a.writes; });
  kinds.kills = accesses_where(nest, [&](const Access& a) { return plain(a) && a.writes && a.certain; });
  return kinds;
}

/// An update hides nothing that came before it, so whatever precedes or follows a run of updates is ordered
/// with each of them, and not just with the first or the last.
std::pair<isl::union_map, isl::union_map> relaxed_and_commuting(const Nest& nest, const Kinds& kinds) {
  auto reaching = [&](const isl::union_map& sources, const isl::union_map& sinks,
                      const isl::union_map& kills) {
    return isl::union_access_info(sinks)
        .set_may_source(sources)
        .set_kill(kills)
        .set_schedule(nest.source_order)
        .compute_flow()
        .may_dependence();
  };
  isl::union_map plain = kinds.reads.unite(kinds.writes);
  isl::union_map relaxed = reaching(kinds.writes.unite(kinds.updates), kinds.reads, kinds.kills)
                               .unite(reaching(plain.unite(kinds.updates), kinds.writes, kinds.kills));
  isl::union_map free = isl::union_map::empty(nest.isl.get());
  for (const auto& [kind, own] : kinds.alike) {
    isl::union_map barriers = plain;
    for (const auto& [other_kind, other] : kinds.alike)
      if (other_kind != kind)
        barriers = barriers.unite(other);
    relaxed = relaxed.unite(reaching(barriers, own, kinds.kills));
    free = free.unite(reaching(own, own, barriers));
  }
  free = free.subtract(relaxed);
  return {checked(relaxed.coalesce()), checked(free.unite(free.reverse()).coalesce())};
}

/// Updates of wider elements must coincide or be apart, and not overlap in part.
bool is_whole(const Access& access) {
  if (access.width == 1)
    return true;
  isl::set aligned =
      access.subscripts.back().mod(access.width).eq_set(constant_on(access.instances.space(), 0));
  return holds(access.instances.is_subset(aligned));
}

} // namespace

std::vector<Reduction> find_reductions(const Nest& nest, unsigned array, const CompileOptions& options) {
  std::vector<Reduction> found;
  for (auto [s, statement] : enumerate(nest.statements))
    for (auto [w, write] : enumerate(statement.accesses))
      for (auto [r, read] : enumerate(statement.accesses)) {
        if (!write.writes || read.writes || write.array != array || read.array != array ||
            read.type != write.type)
          continue;
        std::optional<Chain> chain = find_chain(*cast<LoadInst>(instruction_of(statement, r)),
                                                *cast<StoreInst>(instruction_of(statement, w)), options);
        if (chain && holds(elements_of(nest, read).is_equal(elements_of(nest, write))) && is_whole(write) &&
            !is_shared(nest, statement, read, write))
          found.push_back({static_cast<unsigned>(s),
                           {chain->op, static_cast<unsigned>(r), static_cast<unsigned>(w)},
                           std::move(*chain)});
      }
  return found;
}

void relax(const Nest& nest, unsigned array, std::vector<Reduction>& reductions, Dependences& dependences) {
  dependences.relaxed = dependences.order;
  dependences.commuting = isl::union_map::empty(nest.isl.get());
  if (reductions.empty())
    return;
  auto found = within_quota(nest.isl.get(), relaxing_quota, [&] {
    return relaxed_and_commuting(nest, sort_accesses(nest, array, reductions));
  });
  isl::union_map free = found ? found->second.intersect_params(nest.context) : dependences.commuting;
  std::erase_if(reductions, [&](const Reduction& reduction) {
    return holds(
        free.intersect_domain(isl::union_set(nest.statements[reduction.statement].domain)).is_empty());
  });
  if (found && !reductions.empty())
    std::tie(dependences.relaxed, dependences.commuting) = *found;
}

void adopt(Nest& nest, const Reduction& reduction) {
  Statement& statement = nest.statements[reduction.statement];
  Access& read = statement.accesses[reduction.update.read];
  read.subscripts = statement.accesses[reduction.update.write].subscripts;
  statement.updates.push_back(reduction.update);
  loosen(reduction.chain);
  nest.exact &= read.type->isIntegerTy();
}

} // namespace perch::compiler
