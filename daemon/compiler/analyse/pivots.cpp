#include "daemon/compiler/analyse/pivots.h"

#include "daemon/compiler/nest/edit.h"

#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long question_quota = 200'000;
constexpr unsigned most_added_statements = 16; // The scheduler's time grows steeply with their number.

/// The iterations on one side of a pivot, at it, and on the other side: sets of a loop's counter and those
/// around it.
using Sides = std::array<isl::set, 3>;

isl::set instances_in(const Statement& statement, const isl::set& iterations) {
  unsigned inner = statement.loops.size() - count(iterations.tuple_dim());
  return checked(iterations.add_dims(isl::dim::set, inner)
                     .set_tuple_id(statement.domain.tuple_id())
                     .intersect(statement.domain)
                     .coalesce());
}

/// Where a subscript of the statement's write passes the same subscript of a read, as the loop at `level`
/// runs.
std::vector<Sides> crossings(const Statement& statement, unsigned level) {
  std::vector<Sides> found;
  isl::pw_aff zero = constant_on(statement.domain.space(), 0);
  auto counters = [&](const isl::set& set) { return keep_dimensions(set, 0, level + 1); };
  for (const Access& write : statement.accesses)
    for (const Access& read : statement.accesses) {
      if (!write.writes || read.writes || read.array != write.array)
        continue;
      for (auto [written, wanted] : zip_equal(write.subscripts, read.subscripts)) {
        isl::pw_aff gap = checked(written.sub(wanted));
        auto involves = [&](unsigned first, unsigned dimensions) {
          return isl_pw_aff_involves_dims(gap.get(), isl_dim_in, first, dimensions) == isl_bool_true;
        };
        if (!involves(level, 1) || involves(level + 1, statement.loops.size() - level - 1) ||
            holds(gap.eq_set(zero).is_disjoint(statement.domain)))
          continue;
        isl::set below = counters(gap.lt_set(zero));
        isl::set above = counters(gap.gt_set(zero)).subtract(below);
        found.push_back({below, checked(below.unite(above).complement().coalesce()), above});
      }
    }
  return found;
}

bool is_carried(isl::map pairs, unsigned level) {
  auto last = static_cast<int>(level);
  for (int d = 0; d < last; ++d)
    pairs = pairs.equate(isl::dim::in, d, isl::dim::out, d);
  return !holds(pairs.is_subset(pairs.equate(isl::dim::in, last, isl::dim::out, last)));
}

/// True if the loop carries a dependence, but none between two iterations on the same side.
bool frees(ArrayRef<const Statement*> body, ArrayRef<Dependences> by_array, unsigned level,
           const Sides& sides) {
  auto carries = [&](const isl::set& iterations) {
    isl::union_set instances = isl::union_set::empty(iterations.ctx());
    for (const Statement* statement : body)
      instances = instances.unite(instances_in(*statement, iterations));
    return any_of(by_array, [&](const Dependences& own) {
      return any_of(maps_of(own.order.intersect_domain(instances).intersect_range(instances)),
                    [&](const isl::map& pairs) { return is_carried(pairs, level); });
    });
  };
  return !carries(sides.front()) && !carries(sides.back()) &&
         carries(isl::set::universe(sides.front().space()));
}

std::optional<Sides> find_pivot(ArrayRef<const Statement*> body, ArrayRef<Dependences> by_array,
                                unsigned level) {
  for (const Statement* statement : body)
    for (const Sides& sides : crossings(*statement, level))
      if (frees(body, by_array, level, sides))
        return sides;
  return std::nullopt;
}

/// The parts stay in the same loops, so every instance keeps its place in the source order.
void split(Nest& nest, unsigned loop, const Sides& sides) {
  std::vector<Statement> all;
  for (const Statement& whole : nest.statements) {
    if (!is_contained(whole.loops, loop)) {
      all.push_back(whole);
      continue;
    }
    for (const isl::set& side : sides) {
      Statement part = whole;
      part.domain = instances_in(whole, side);
      if (holds(part.domain.intersect_params(nest.context).is_empty()))
        continue;
      for (Access& access : part.accesses)
        access.instances = checked(access.instances.intersect(part.domain).coalesce());
      ValueToValueMapTy copies;
      part.function = CloneFunction(whole.function, copies);
      all.push_back(std::move(part));
    }
    whole.function->eraseFromParent();
  }
  nest.statements = std::move(all);
  renumber(nest);
}

} // namespace

bool split_at_pivots(Nest& nest, ArrayRef<Dependences> by_array) {
  std::map<std::pair<unsigned, unsigned>, SmallVector<const Statement*>> bodies; // By level and loop.
  for (const Statement& statement : nest.statements)
    for (auto [level, loop] : enumerate(statement.loops))
      bodies[{level, loop}].push_back(&statement);

  // The dependences speak of the statements as they are now, so all is decided before anything changes.
  std::vector<std::pair<unsigned, Sides>> pivots;
  for (const auto& [where, body] : bodies) {
    auto pivot =
        within_quota(nest.isl.get(), question_quota, [&] { return find_pivot(body, by_array, where.first); });
    if (pivot && *pivot)
      pivots.emplace_back(where.second, **pivot);
  }

  std::size_t most = nest.statements.size() + most_added_statements;
  bool changed = false;
  for (const auto& [loop, sides] : pivots) {
    std::size_t inside =
        count_if(nest.statements, [&](const Statement& s) { return is_contained(s.loops, loop); });
    if (nest.statements.size() + 2 * inside > most)
      continue;
    split(nest, loop, sides);
    changed = true;
  }
  return changed;
}

} // namespace perch::compiler
