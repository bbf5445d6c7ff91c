#include "daemon/compiler/map/plan.h"

using namespace llvm;

namespace perch::compiler {
namespace {

double most_values(const Nest& nest, const isl::set& set, unsigned dimension) {
  auto [least, greatest] = range_of(nest, set, dimension);
  return greatest - least + 1;
}

} // namespace

void set_place(const Nest& nest, Kernel& kernel, const isl::union_map& place) {
  kernel.place = checked(place.coalesce());
  kernel.statements.clear();
  kernel.points = {};
  for (auto [index, statement] : enumerate(nest.statements))
    if (auto placed = map_from(place, statement.domain)) {
      kernel.statements.push_back(index);
      isl::set points = placed->range().remove_divs();
      kernel.points = checked(kernel.points.is_null() ? points : kernel.points.unite(points)).coalesce();
    }
}

isl::union_map padded(const isl::union_map& steps) {
  std::vector<isl::map> all = maps_of(steps);
  unsigned longest = 0;
  for (const isl::map& own : all)
    longest = std::max(longest, count(own.range_tuple_dim()));
  isl::union_map result = isl::union_map::empty(steps.ctx());
  for (isl::map own : all) {
    for (unsigned d = count(own.range_tuple_dim()); d < longest; ++d)
      own = own.add_dims(isl::dim::out, 1).fix_si(isl::dim::out, d, 0);
    result = result.unite(own);
  }
  return checked(result);
}

bool touches(const Nest& nest, const Kernel& kernel, unsigned array, bool writes) {
  return any_of(kernel.statements, [&](unsigned statement) {
    return any_of(nest.statements[statement].accesses,
                  [&](const Access& a) { return a.array == array && a.writes == writes; });
  });
}

const Statement& principal_statement(const Nest& nest, const Kernel& kernel) {
  return nest.statements[std::ranges::max(kernel.statements, {}, [&](unsigned index) {
    return std::pair(nest.statements[index].loops.size(), nest.statements[index].operations);
  })];
}

bool may_align(const Array& array, unsigned length) {
  std::optional<long> row = array.rows.empty() ? std::nullopt : constant_value(array.rows.back());
  return !row || *row % length == 0 || *row >= warp_threads;
}

double most_points(const Nest& nest, const isl::set& set, unsigned first) {
  double points = 1;
  for (unsigned d = first; d < count(set.tuple_dim()); ++d)
    points *= most_values(nest, set, d);
  return points;
}

double most_points(const Nest& nest, const Kernel& kernel, unsigned dimension) {
  return most_values(nest, kernel.points, kernel.host_depth() + dimension);
}

} // namespace perch::compiler
