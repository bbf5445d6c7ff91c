#include "daemon/compiler/map/references.h"

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

struct Use {
  const Statement* statement;
  const Access* access;
  Reference* reference;
  const Member* member;
  const Phase* phase;
  isl::map elements; // By point.
};

std::vector<Affine> subscripts_of(const Nest& nest, const Variables& variables, const Member& member,
                                  const Access& access) {
  std::vector<Affine> subscripts;
  for (const isl::pw_aff& subscript : access.subscripts) {
    std::optional<Affine> own = affine_of(subscript, nest.parameters.size());
    if (!own)
      return {};
    Affine composed{ArrayRef(own->factors).take_front(variables.host), own->constant};
    composed.factors.resize(variables.end);
    for (auto [factor, iterator] : zip_equal(drop_begin(own->factors, variables.host), member.iterators))
      composed.add(iterator, factor);
    subscripts.push_back(std::move(composed));
  }
  return subscripts;
}

/// A number that fills one element, at a place that is known ahead.
bool is_movable(const Nest& nest, const Use& use) {
  Type* type = use.access->type;
  unsigned size = nest.arrays[use.access->array].element_size;
  return use.access->certain && !use.reference->subscripts.empty() && size <= sizeof(std::uint64_t) &&
         (type->isIntegerTy() || type->isFloatingPointTy()) && type->getPrimitiveSizeInBits() == 8 * size;
}

/// Whether a statement's loads from one array may all come before it, and its stores after it in any order.
bool may_move_all(const Nest& nest, ArrayRef<Use> uses) {
  SmallVector<const std::vector<Affine>*> written;
  for (const Use& use : uses) {
    const std::vector<Affine>& subscripts = use.reference->subscripts;
    auto is_elsewhere = [&](const std::vector<Affine>* other) {
      return subscripts != *other &&
             std::ranges::equal(subscripts, *other, {}, &Affine::factors, &Affine::factors);
    };
    if (!is_movable(nest, use) || !all_of(written, is_elsewhere))
      return false;
    if (!use.access->writes)
      continue;
    if (!holds(use.statement->domain.is_subset(use.access->instances)))
      return false;
    written.push_back(&subscripts);
  }
  return true;
}

bool meet(const Use& a, const Use& b) {
  return !holds(a.elements.intersect(b.elements).is_empty());
}

class Router {
public:
  Router(const Nest& nest, const Kernel& kernel, Lockstep& lockstep)
      : nest_(nest), kernel_(kernel), lockstep_(lockstep) {}

  void route(unsigned array, const Placement& placement) {
    std::vector<Use> uses = uses_of(array);
    if (uses.empty())
      return;
    if (!placement.on_device)
      return add_cell({.array = array, .type = uses.front().access->type}, uses);

    for (ArrayRef<Use> rest = uses; !rest.empty();) {
      auto own = rest.take_while([&](const Use& use) { return use.member == rest.front().member; });
      bool reads_only = none_of(own, [](const Use& use) { return use.access->writes; });
      for (const Use& use : own)
        if (reads_only ? is_movable(nest_, use) : may_move_all(nest_, own))
          use.reference->way = Reference::Way::moved;
      rest = rest.drop_front(own.size());
    }
    std::map<std::vector<Affine>, std::vector<Use>> groups;
    for (const Use& use : uses) {
      use.reference->unchanging =
          none_of(uses, [&](const Use& other) { return other.access->writes && meet(use, other); });
      groups[use.reference->subscripts].push_back(use);
    }
    for (const auto& [subscripts, group] : groups)
      if (is_reused(subscripts, group) && stands_apart(group, uses))
        promote(array, subscripts, group);
  }

private:
  /// But for those of accumulators, which are routed here and now.
  std::vector<Use> uses_of(unsigned array) {
    std::vector<Use> uses;
    for (const Phase& phase : lockstep_.phases)
      for (unsigned m : phase.members) {
        Member& member = lockstep_.members[m];
        const Statement& statement = nest_.statements[member.statement];
        for (auto [index, access, reference] : enumerate(statement.accesses, member.references)) {
          if (access.array != array || holds(access.instances.is_empty()))
            continue;
          auto accumulator = find_if(kernel_.accumulators, [&, at = index](const Accumulator& a) {
            return is_contained(a.accesses, std::pair<unsigned, unsigned>(member.statement, at));
          });
          if (accumulator != kernel_.accumulators.end()) {
            reference.way = Reference::Way::accumulator;
            reference.index = accumulator - kernel_.accumulators.begin();
            continue;
          }
          reference.subscripts = subscripts_of(nest_, lockstep_.variables, member, access);
          uses.push_back({&statement, &access, &reference, &member, &phase,
                          elements_by_point(nest_, kernel_, statement, access)});
        }
      }
    return uses;
  }

  /// Whether each point has one element, and comes back to it.
  bool is_reused(ArrayRef<Affine> subscripts, ArrayRef<Use> group) const {
    auto varies = [&](const Affine& subscript) {
      return any_of(drop_begin(subscript.factors, lockstep_.variables.step), [](long f) { return f != 0; });
    };
    return none_of(subscripts, varies) && all_of(group, [&](const Use& u) { return is_movable(nest_, u); }) &&
           any_of(group, [&](const Use& use) {
             return use.member != group.front().member || is_contained(use.member->always, std::nullopt);
           });
  }

  /// Whether no other access of the same point could see the element out of date, or change it.
  static bool stands_apart(ArrayRef<Use> group, ArrayRef<Use> all) {
    return all_of(group, [&](const Use& use) {
      return none_of(all, [&](const Use& other) {
        return other.reference->subscripts != use.reference->subscripts &&
               (use.access->writes || other.access->writes) && meet(use, other);
      });
    });
  }

  void promote(unsigned array, const std::vector<Affine>& subscripts, ArrayRef<Use> group) {
    isl::set none = isl::set::empty(lockstep_.alive.space());
    Cell cell{array, group.front().access->type, subscripts, none, none};
    isl::set written_earlier = none;
    for (const Use& use : group) {
      if (use.phase->part != cell.last)
        written_earlier = cell.stored;
      cell.last = use.phase->part;
      if (use.access->writes)
        cell.stored = checked(cell.stored.unite(use.elements.domain()).coalesce());
      else
        cell.loaded = checked(cell.loaded.unite(use.elements.domain().subtract(written_earlier)).coalesce());
    }
    add_cell(std::move(cell), group);
  }

  void add_cell(Cell cell, ArrayRef<Use> uses) {
    cell.first = uses.front().phase->part;
    cell.last = uses.back().phase->part;
    for (const Use& use : uses) {
      use.reference->way = Reference::Way::cell;
      use.reference->index = lockstep_.cells.size();
    }
    lockstep_.cells.push_back(std::move(cell));
  }

  const Nest& nest_;
  const Kernel& kernel_;
  Lockstep& lockstep_;
};

} // namespace

void route_references(const Nest& nest, const Kernel& kernel, ArrayRef<Placement> placements,
                      Lockstep& lockstep) {
  for (Member& member : lockstep.members)
    member.references.resize(nest.statements[member.statement].accesses.size());
  Router router(nest, kernel, lockstep);
  for (unsigned array = 0; array < nest.arrays.size(); ++array)
    router.route(array, placements[array]);
}

} // namespace perch::compiler
