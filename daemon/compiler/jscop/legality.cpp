#include "daemon/compiler/jscop/legality.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace perch::compiler::jscop {
namespace {

constexpr double latest_time = 0x1p60; // Loop counters have 64 bits.

/// One point of a set that is not empty, with small values that are not negative if there is such a one.
isl::set example_of(const isl::set& set) {
  for (const int limit : {2, 4, 8, 64, 1024}) {
    isl::set near = set;
    for (const isl::dim kind : {isl::dim::param, isl::dim::set})
      for (unsigned d = 0; d < count(set.dim(kind)); ++d)
        near = near.lower_bound_si(kind, d, 0).upper_bound_val(kind, d, isl::val(set.ctx(), limit));
    if (!holds(near.is_empty()))
      return checked(isl::set(near.sample_point()));
  }
  return checked(isl::set(set.sample_point()));
}

/// "S0[1, 2]"
std::string point_text(const std::string& name, const isl::set& point) {
  std::vector<std::string> values(count(point.tuple_dim()));
  for (auto [d, value] : enumerate(values))
    value = text(point.dim_min_val(static_cast<int>(d)));
  return fmt::format("{}[{}]", name, fmt::join(values, ", "));
}

std::string instance_text(const isl::set& point) {
  return point_text(checked(point.tuple_id()).name(), point);
}

/// ", when n = 3 and m = 2"
std::string parameters_text(const Nest& nest, const Notation& notation, const isl::set& point) {
  const isl::point values =
      checked(point.params().align_params(parameter_ranges(nest).space()).sample_point());
  std::vector<std::string> parts;
  parts.reserve(nest.parameters.size());
  for (unsigned p = 0; p < nest.parameters.size(); ++p)
    parts.push_back(notation.parameter(p) + " = " +
                    text(values.coordinate_val(isl::dim::param, static_cast<int>(p))));
  return parts.empty() ? "" : fmt::format(", when {}", fmt::join(parts, " and "));
}

unsigned index_of(const isl::set& instances) {
  return std::stoul(checked(instances.tuple_id()).name().substr(1));
}

/// `pair` is one pair of instances that must keep their order.
std::string describe_break(const Nest& nest, const Site& site, const Notation& notation,
                           const isl::map& pair) {
  const isl::set first = pair.domain();
  const isl::set second = pair.range();
  const Statement& source = nest.statements[index_of(first)];
  const Statement& sink = nest.statements[index_of(second)];
  auto title = [&](const Statement& statement, const isl::set& instance) {
    const std::string location = location_of(site, statement);
    return instance_text(instance) + (location.empty() ? "" : " (" + location + ")");
  };
  const std::string when = parameters_text(nest, notation, first);
  for (const Access& a : source.accesses)
    for (const Access& b : sink.accesses) {
      if (a.array != b.array || (!a.writes && !b.writes))
        continue;
      const isl::set shared = first.apply(elements_of(nest, a)).intersect(second.apply(elements_of(nest, b)));
      if (!holds(shared.is_empty()))
        return fmt::format("the schedule breaks a dependence: {} must {} {} before {} {} it{}",
                           title(source, first), a.writes ? "write" : "read",
                           point_text(notation.array(a.array), shared), title(sink, second),
                           b.writes ? "overwrites" : "reads", when);
    }
  return fmt::format("the schedule breaks a dependence: {} must run before {}{}", title(source, first),
                     title(sink, second), when);
}

/// The pairs whose first instance has the later time.
isl::map reversed_by(const Times& times, const isl::map& pairs) {
  const isl::map later = isl::manage(
      isl_map_lex_gt_map(times[index_of(pairs.domain())].copy(), times[index_of(pairs.range())].copy()));
  return checked(pairs.intersect(later));
}

double magnitude(const Nest& nest, const isl::set& set) {
  double largest = 0;
  for (unsigned d = 0; d < count(set.tuple_dim()); ++d) {
    auto [least, greatest] = range_of(nest, set, d);
    largest = std::max({largest, -least, greatest});
  }
  return largest;
}

bool rounds(const Update& update) {
  return update.op == Update::Operator::fadd || update.op == Update::Operator::fmul;
}

} // namespace

std::string location_of(const Site& site, const Statement& statement) {
  if (!statement.origin)
    return {};
  const SourceLocation& location = site.statement_locations[*statement.origin];
  return location.line ? fmt::format("{}:{}", location.file, location.line) : "";
}

Result<> check_function(const Nest& nest, const Notation& notation, const Statement& statement,
                        const isl::map& times) {
  const isl::set instances = statement.domain.intersect_params(nest.context);
  auto one_of = [&](const isl::set& faulty) {
    const isl::set point = example_of(faulty);
    return instance_text(point) + parameters_text(nest, notation, point);
  };
  const isl::map own = times.intersect_domain(instances);
  if (const isl::set missing = instances.subtract(own.domain()); !holds(missing.is_empty()))
    return failure("it leaves out instances, such as " + one_of(missing));
  if (!holds(own.is_single_valued())) {
    const isl::map earlier = own.apply_range(isl::map::lex_gt(own.space().range()));
    return failure("it is not a function: it gives several times to " +
                   one_of(own.intersect(earlier).domain()));
  }
  if (magnitude(nest, own.range()) > std::max(latest_time, magnitude(nest, statement.domain)))
    return failure("its times may pass 2^60; use smaller numbers");
  return {};
}

Result<> check_dependences(const Nest& nest, const Site& site, const Notation& notation,
                           const Dependences& dependences, const Times& times) {
  // isl keeps its maps in no fixed order, and the same file should always get the same answer.
  std::vector<isl::map> all = maps_of(dependences.relaxed.intersect_params(nest.context));
  std::ranges::sort(all, {},
                    [](const isl::map& m) { return std::pair(index_of(m.domain()), index_of(m.range())); });
  for (const isl::map& pairs : all)
    if (const isl::map broken = reversed_by(times, pairs); !holds(broken.is_empty()))
      return failure(describe_break(nest, site, notation, checked(example_of(broken.wrap()).unwrap())));
  return {};
}

void adopt_order(Nest& nest, Dependences& dependences, const isl::schedule& schedule) {
  if (holds(dependences.commuting.is_empty()))
    return;
  const Times times = times_of(nest, schedule);
  if (all_of(maps_of(dependences.order.intersect_params(nest.context)),
             [&](const isl::map& pairs) { return holds(reversed_by(times, pairs).is_empty()); }))
    return;
  isl::union_map order = dependences.relaxed;
  for (const isl::map& pairs : maps_of(dependences.commuting.unite(dependences.commuting.reverse())))
    order = order.unite(reversed_by(times, pairs).reverse());
  dependences.order = checked(order.coalesce());
  nest.exact &=
      none_of(nest.statements, [](const auto& statement) { return any_of(statement.updates, rounds); });
}

} // namespace perch::compiler::jscop
