#include "daemon/compiler/jscop/times.h"

#include <map>

using namespace llvm;

namespace perch::compiler::jscop {
namespace {

/// A statement on its way down the tree.
struct Member {
  const Statement* statement;
  std::vector<isl::pw_aff> times; // Each is defined on all of the domain.
  isl::map outer;                 // { S0[i, j] -> [j] }: the bands above, within the context.
};

/// As simple as it can be. Outside the context any value will do, but a band needs one.
isl::pw_aff on_whole_domain(const Nest& nest, const Statement& statement, const isl::pw_aff& time) {
  const isl::pw_aff simple = time.gist(statement.domain.intersect_params(nest.context)).coalesce();
  const isl::set rest = statement.domain.subtract(simple.domain());
  if (holds(rest.is_empty()))
    return checked(simple);
  return checked(simple.union_add(constant_on(rest.space(), 0).intersect_domain(rest)));
}

void append_times(const Nest& nest, const isl::map& times, Member& member) {
  const isl::map wanted = times.intersect_domain(member.statement->domain).intersect_params(nest.context);
  for (unsigned d = 0, size = count(times.range_tuple_dim()); d < size; ++d) {
    // Where the map is plainly a function, this keeps the user's own expression.
    auto one = [&](const isl::map& all) {
      return all.project_out(isl::dim::out, d + 1, size - d - 1).project_out(isl::dim::out, 0, d);
    };
    const isl::map time = holds(one(times).is_single_valued()) ? one(times) : one(wanted);
    member.times.push_back(on_whole_domain(nest, *member.statement, checked(time.as_pw_multi_aff().at(0))));
  }
}

/// The members by their time, if that is a constant for each.
std::optional<std::map<long, std::vector<Member>>> by_constant(const std::vector<Member>& members,
                                                               unsigned d) {
  std::map<long, std::vector<Member>> groups;
  for (const Member& member : members) {
    const std::optional<long> time = constant_value(member.times[d]);
    if (!time)
      return std::nullopt;
    groups[*time].push_back(member);
  }
  return groups;
}

/// True if the bands above leave the dimension one value.
bool orders_nothing(const std::vector<Member>& members, unsigned d) {
  isl::union_map values = isl::union_map::empty(members.front().outer.ctx());
  for (const Member& member : members)
    values = values.unite(member.outer.reverse().apply_range(isl::map::from_pw_aff(member.times[d])));
  return holds(values.is_single_valued());
}

isl::schedule subtree(std::vector<Member> members, unsigned d) {
  isl::schedule whole;
  auto append = [&](const isl::schedule& part) {
    whole = checked(whole.is_null() ? part : whole.sequence(part));
  };
  if (d == members.front().times.size()) {
    for (const Member& member : members)
      append(isl::schedule::from_domain(member.statement->domain));
    return whole;
  }
  if (auto groups = by_constant(members, d)) {
    for (auto& [time, group] : *groups)
      append(subtree(std::move(group), d + 1));
    return whole;
  }
  if (orders_nothing(members, d))
    return subtree(std::move(members), d + 1);

  isl::union_pw_aff band = members.front().times[d];
  for (const Member& member : drop_begin(members))
    band = band.union_add(member.times[d]);
  for (Member& member : members)
    member.outer = checked(member.outer.flat_range_product(isl::map::from_pw_aff(member.times[d])));
  return checked(subtree(std::move(members), d + 1).insert_partial_schedule(band));
}

} // namespace

Times times_of(const Nest& nest, const isl::schedule& schedule) {
  const std::vector<isl::map> maps = maps_of(schedule.map());
  Times times;
  for (const Statement& statement : nest.statements) {
    const auto own = find_if(maps, [&](const isl::map& map) {
      return map.domain_tuple_id().get() == statement.domain.tuple_id().get();
    });
    times.push_back(own != maps.end() ? *own : checked(isl::map::from_domain(statement.domain)));
  }
  pad(times);
  return times;
}

void pad(Times& times) {
  unsigned longest = 0;
  for (const isl::map& own : times)
    longest = std::max(longest, count(own.range_tuple_dim()));
  for (isl::map& own : times)
    while (count(own.range_tuple_dim()) < longest)
      own = own.flat_range_product(isl::map::from_pw_aff(constant_on(own.space().domain(), 0)));
}

isl::schedule tree_of(const Nest& nest, const Times& times) {
  const Times source = times_of(nest, nest.source_order);
  std::vector<Member> members;
  for (auto [statement, own, tie] : zip_equal(nest.statements, times, source)) {
    Member& member = members.emplace_back(&statement);
    member.outer = checked(isl::map::from_domain(statement.domain.intersect_params(nest.context)));
    append_times(nest, own, member);
    append_times(nest, tie, member);
  }
  return subtree(std::move(members), 0);
}

} // namespace perch::compiler::jscop
