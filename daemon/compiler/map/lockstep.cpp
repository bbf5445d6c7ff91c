#include "daemon/compiler/map/lockstep.h"

#include "daemon/compiler/map/plan.h"
#include "daemon/compiler/map/references.h"

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

// Loops are short if writing them all out takes no more than this.
constexpr double longest_short_loop = 16;
constexpr double most_short_operations = 1024;

isl::map instance_at(const Kernel& kernel, const Statement& statement) {
  isl::map place = *map_from(kernel.place, statement.domain);
  return checked(place.flat_range_product(*map_from(kernel.step, statement.domain)).reverse());
}

std::optional<std::vector<Affine>> iterators_of(const Nest& nest, const isl::map& instance) {
  isl::map hull = isl::manage(isl_map_remove_divs(isl::map(instance.affine_hull()).release()));
  if (!holds(hull.is_single_valued()))
    return std::nullopt;
  isl::pw_multi_aff function = checked(hull.as_pw_multi_aff());
  std::vector<Affine> iterators;
  for (unsigned d = 0; d < count(instance.range_tuple_dim()); ++d) {
    std::optional<Affine> iterator = affine_of(function.at(static_cast<int>(d)), nest.parameters.size());
    if (!iterator)
      return std::nullopt;
    iterators.push_back(*iterator);
  }
  return iterators;
}

class Phaser {
public:
  Phaser(const Nest& nest, Lockstep& lockstep) : nest_(nest), lockstep_(lockstep), v_(lockstep.variables) {}

  void add_member(unsigned statement, const isl::map& instance) {
    Member member{.statement = statement, .instance = instance, .iterators = *iterators_of(nest_, instance)};
    unsigned host_depth = v_.point - v_.host;
    member.steps =
        checked(instance.domain().project_out(isl::dim::set, host_depth, v_.dimensions()).remove_divs())
            .coalesce();
    auto& ranges = ranges_.emplace_back();
    for (unsigned d = 0; d < v_.steps(); ++d) {
      auto [least, greatest] = ranges.emplace_back(range_of(nest_, member.steps, host_depth + d));
      member.always.emplace_back();
      if (least != greatest || std::abs(least) > most_short_operations)
        continue;
      member.always.back() = static_cast<long>(least);
      for (Affine& iterator : member.iterators)
        iterator.constant += std::exchange(iterator.factors[v_.step + d], 0) * static_cast<long>(least);
    }
    lockstep_.members.push_back(std::move(member));
  }

  /// The members have the same steps up to `depth`, of which `loops` dimensions vary.
  void split(ArrayRef<unsigned> members, unsigned depth, unsigned loops) {
    auto always = [&](unsigned member) { return lockstep_.members[member].always[depth]; };
    if (depth < v_.steps() && all_of(members, always)) {
      std::map<long, std::vector<unsigned>> sequence;
      for (unsigned member : members)
        sequence[*always(member)].push_back(member);
      for (const auto& [position, group] : sequence)
        split(group, depth + 1, loops);
      return;
    }
    if (is_short(members, depth))
      add_phase(members, depth, false, loops);
    else if (is_short(members, depth + 1))
      add_phase(members, depth, true, loops + 1);
    else
      split(members, depth + 1, loops + 1);
    parts_ += loops == 0 ? 1 : 0;
  }

private:
  bool is_short(ArrayRef<unsigned> members, unsigned depth) const {
    double operations = 0;
    bool any_loop = false;
    for (unsigned member : members) {
      double own = nest_.statements[lockstep_.members[member].statement].operations + 1;
      for (auto [least, greatest] : drop_begin(ranges_[member], depth)) {
        if (greatest - least >= longest_short_loop || std::abs(least) > most_short_operations)
          return false;
        any_loop |= greatest > least;
        own *= greatest - least + 1;
      }
      operations += own;
    }
    return !any_loop || operations <= most_short_operations;
  }

  void add_phase(ArrayRef<unsigned> members, unsigned depth, bool chunked, unsigned loops) {
    Phase phase{.part = parts_, .members = members, .depth = depth, .chunked = chunked, .loops = loops};
    unsigned first = depth + (chunked ? 1 : 0);
    for (unsigned member : members) {
      auto ranges = ArrayRef(ranges_[member]).drop_front(first);
      Numbers sizes;
      for (auto [least, greatest] : ranges)
        sizes.push_back(static_cast<long>(greatest - least) + 1);
      for (const Numbers& offsets : all_below(sizes)) {
        Numbers values(v_.step + first);
        for (auto [offset, range] : zip_equal(offsets, ranges))
          values.push_back(static_cast<long>(range.first) + offset);
        phase.body.push_back({member, std::move(values)});
      }
    }
    std::ranges::sort(phase.body, {},
                      [](const ShortStep& step) { return std::tie(step.values, step.member); });
    lockstep_.phases.push_back(std::move(phase));
  }

  const Nest& nest_;
  Lockstep& lockstep_;
  const Variables& v_;
  std::vector<std::vector<std::pair<double, double>>> ranges_; // Of each member's steps.
  unsigned parts_ = 0;
};

} // namespace

isl::map elements_by_point(const Nest& nest, const Kernel& kernel, const Statement& statement,
                           const Access& access) {
  return checked(elements_of(nest, access).apply_domain(*map_from(kernel.place, statement.domain)));
}

bool can_lock_step(const Nest& nest, const Kernel& kernel) {
  return kernel.dimensions > 0 && all_of(kernel.statements, [&](unsigned statement) {
           return iterators_of(nest, instance_at(kernel, nest.statements[statement])).has_value();
         });
}

Lockstep lock_step(const Nest& nest, const Kernel& kernel, ArrayRef<Placement> placements) {
  Lockstep lockstep;
  Variables& v = lockstep.variables;
  v.host = nest.parameters.size();
  v.point = v.host + kernel.host_depth();
  v.step = v.point + kernel.dimensions;
  v.end = v.step + count(maps_of(kernel.step).front().range_tuple_dim());

  Phaser phaser(nest, lockstep);
  lockstep.alive = isl::set::empty(kernel.points.space());
  for (unsigned statement : kernel.statements) {
    const isl::set& domain = nest.statements[statement].domain;
    phaser.add_member(statement, instance_at(kernel, nest.statements[statement]));
    lockstep.alive = checked(lockstep.alive.unite(map_from(kernel.place, domain)->range()).coalesce());
  }
  phaser.split(to_vector(seq<unsigned>(lockstep.members.size())), 0, 0);
  route_references(nest, kernel, placements, lockstep);
  return lockstep;
}

} // namespace perch::compiler
