#include "daemon/compiler/analyse/stretches.h"

#include "daemon/compiler/analyse/graph.h"
#include "daemon/compiler/analyse/scalars.h"
#include "daemon/compiler/nest/edit.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long question_quota = 200'000;

constexpr double enough_copies = 65'536; // To fill a GPU.
constexpr double likely_trips = 1024;    // Of a loop that may be longer.

bool uses(const Statement& statement, unsigned array) {
  return any_of(statement.accesses, [&](const Access& access) { return access.array == array; });
}

/// How many of the `common` loops no value of the array enters from outside, or from another iteration.
unsigned private_depth(const Nest& nest, unsigned array, ArrayRef<const Statement*> users, unsigned common,
                       const Dependences& dependences) {
  isl::union_map sets = isl::union_map::empty(nest.isl.get());
  isl::union_map needs = sets; // A write that may not happen needs the earlier value too.
  for (const Statement* statement : users)
    for (const Access& access : statement->accesses) {
      if (access.array != array)
        continue;
      if (access.width != 1)
        return 0;
      isl::union_map& kind = access.writes && access.certain ? sets : needs;
      kind = kind.unite(elements_of(nest, access).intersect_params(nest.context));
    }
  if (holds(sets.is_empty()) || !holds(needs.intersect(dependences.live_in).is_empty()))
    return 0;
  isl::union_flow flow =
      isl::union_access_info(needs).set_must_source(sets).set_schedule(nest.source_order).compute_flow();
  return holds(flow.may_no_source().is_empty()) ? depth_not_crossed(flow.may_dependence(), common) : 0;
}

/// Looks at each loop at level `outer` among the statements from `first` to `end`.
void find_stretches(const Nest& nest, unsigned array, const Dependences& dependences, unsigned first,
                    unsigned end, unsigned outer, std::vector<Stretch>& found) {
  for (unsigned next = first; first < end; first = next) {
    next = std::max(end_of_loop(nest, first, outer), first + 1);
    SmallVector<const Statement*> users;
    for (unsigned s = first; s < next; ++s)
      if (nest.statements[s].loops.size() > outer && uses(nest.statements[s], array))
        users.push_back(&nest.statements[s]);
    if (users.empty())
      continue;
    const std::vector<unsigned>& loops = users.front()->loops;
    unsigned common = shared_depth(*users.front(), *users.back());
    unsigned depth = within_quota(nest.isl.get(), question_quota, [&] {
                       return private_depth(nest, array, users, common, dependences);
                     }).value_or(0);
    if (depth > outer)
      found.push_back({array, outer, {loops.begin(), loops.begin() + depth}});
    else
      find_stretches(nest, array, dependences, first, next, common, found);
  }
}

unsigned statement_number(const isl::id& tuple) {
  return std::stoul(checked(tuple).name().substr(1));
}

/// The dependences within one run of a loop, from statement to statement.
struct Ties {
  Graph all;
  Graph carried; // By the loop, and not removed by any private copies.
  bool carries_own = false;
};

Ties ties_in(const Nest& nest, ArrayRef<Dependences> by_array, ArrayRef<Stretch> all, const Stretch& stretch,
             unsigned level) {
  auto inside = [&](unsigned s) { return is_contained(nest.statements[s].loops, stretch.loops[level]); };
  Ties ties{Graph(nest.statements.size()), Graph(nest.statements.size())};
  for (auto [array, dependences] : enumerate(by_array)) {
    bool is_private = any_of(all, [&](const Stretch& other) {
      return other.array == array && other.outer <= level && is_contained(other.loops, stretch.loops[level]);
    });
    // A reduction into a whole array has parallel loops of its own, so it is no reason to spend memory.
    for (isl::map pairs : maps_of(nest.arrays[array].scalar ? dependences.relaxed : dependences.order)) {
      unsigned from = statement_number(pairs.domain_tuple_id());
      unsigned to = statement_number(pairs.range_tuple_id());
      if (!inside(from) || !inside(to))
        continue;
      pairs = pairs.intersect_params(nest.context);
      for (int d = 0; d < static_cast<int>(level); ++d)
        pairs = pairs.equate(isl::dim::in, d, isl::dim::out, d);
      isl::map within =
          pairs.equate(isl::dim::in, static_cast<int>(level), isl::dim::out, static_cast<int>(level));
      bool carried = !holds(pairs.is_subset(within));
      ties.carries_own |= carried && array == stretch.array;
      if (carried && !is_private)
        ties.carried.add(from, to);
      if (!holds((is_private ? within : pairs).is_empty()))
        ties.all.add(from, to);
    }
  }
  return ties;
}

/// Distribution can take any other dependence out of the loop, but not one on a cycle through a user of the
/// array.
bool would_be_freed(const Nest& nest, unsigned array, const Ties& ties) {
  Graph paths = ties.all.closure();
  auto on_cycle = [&](unsigned a, unsigned b) { return paths.has(a, b) && paths.has(b, a); };
  auto statements = seq<unsigned>(nest.statements.size());
  for (unsigned from : statements)
    for (unsigned to : statements)
      if (ties.carried.has(from, to) && on_cycle(from, to) && any_of(statements, [&](unsigned s) {
            return on_cycle(from, s) && uses(nest.statements[s], array);
          }))
        return false;
  return ties.carries_own;
}

} // namespace

std::vector<Stretch> private_stretches(const Nest& nest, ArrayRef<Dependences> by_array) {
  std::vector<Stretch> found;
  for (auto [index, array, dependences] : enumerate(nest.arrays, by_array))
    if (array.role == ArrayRole::memory && !array.scalar && !holds(dependences.order.is_empty()))
      find_stretches(nest, index, dependences, 0, nest.statements.size(), 0, found);
  return found;
}

std::vector<unsigned> levels_to_free(const Nest& nest, ArrayRef<Dependences> by_array, ArrayRef<Stretch> all,
                                     const Stretch& stretch) {
  const Statement& user = *find_if(
      nest.statements, [&](const Statement& s) { return stretch.holds(s) && uses(s, stretch.array); });
  auto choose = [&] {
    std::vector<unsigned> levels;
    double copies = 1;
    for (unsigned level = stretch.outer; level < stretch.loops.size() && copies < enough_copies; ++level)
      if (would_be_freed(nest, stretch.array, ties_in(nest, by_array, all, stretch, level))) {
        levels.push_back(level);
        auto [least, greatest] = range_of(nest, user.domain, level);
        copies *= std::min(greatest - least + 1, likely_trips);
      }
    return levels;
  };
  return within_quota(nest.isl.get(), question_quota, choose).value_or(std::vector<unsigned>());
}

} // namespace perch::compiler
