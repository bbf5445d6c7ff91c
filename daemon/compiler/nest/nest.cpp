#include "daemon/compiler/nest/nest.h"

#include "daemon/compiler/nest/update.h"

#include <fmt/format.h>

namespace perch::compiler {

isl::set parameter_ranges(const Nest& nest) {
  isl::ctx context = nest.isl.get();
  isl::space space = isl::space::unit(context);
  for (unsigned p = 0; p < nest.parameters.size(); ++p)
    space = space.add_param(numbered(context, "p", p));
  isl::set ranges = isl::set::universe(space);
  for (unsigned p = 0; p < nest.parameters.size(); ++p) {
    long limit = 1L << (nest.parameters[p].bits - 1);
    ranges = ranges.lower_bound_val(isl::dim::param, p, isl::val(context, -limit))
                 .upper_bound_val(isl::dim::param, p, isl::val(context, limit - 1));
  }
  return checked(ranges);
}

std::pair<double, double> range_of(const Nest& nest, const isl::set& set, unsigned dimension) {
  return range_of(set.remove_divs().intersect_params(nest.context.intersect(parameter_ranges(nest))),
                  dimension);
}

isl::space array_space(const Nest& nest, unsigned array) {
  return checked(
      nest.context.space().add_named_tuple(numbered(nest.isl.get(), "A", array), nest.arrays[array].rank));
}

isl::map elements_of(const Nest& nest, const Access& access) {
  isl::map first = isl::map::from_domain(access.instances);
  for (const isl::pw_aff& subscript : access.subscripts)
    first = first.flat_range_product(isl::map::from_pw_aff(subscript));
  first = first.set_range_tuple(numbered(nest.isl.get(), "A", access.array));
  if (access.width == 1)
    return checked(first);

  unsigned last = access.subscripts.size() - 1;
  isl::set offsets = isl::set::universe(array_space(nest, access.array));
  for (unsigned d = 0; d < last; ++d)
    offsets = offsets.fix_si(isl::dim::set, d, 0);
  offsets = offsets.lower_bound_si(isl::dim::set, last, 0)
                .upper_bound_val(isl::dim::set, last, isl::val(nest.isl.get(), access.width - 1));
  return checked(first.apply_range(offsets.translation()));
}

isl::union_map accesses_where(const Nest& nest, llvm::function_ref<bool(const Access&)> wanted) {
  isl::union_map all = isl::union_map::empty(nest.isl.get());
  for (const Statement& statement : nest.statements)
    for (const Access& access : statement.accesses)
      if (wanted(access))
        all = all.unite(elements_of(nest, access));
  return checked(all.coalesce());
}

isl::set footprint(const Nest& nest, unsigned array, llvm::function_ref<bool(const Access&)> wanted) {
  isl::set elements = isl::set::empty(array_space(nest, array));
  for (const Statement& statement : nest.statements)
    for (const Access& access : statement.accesses)
      if (access.array == array && wanted(access))
        elements = elements.unite(elements_of(nest, access).range());
  return checked(elements.coalesce());
}

isl::union_set all_instances(const Nest& nest) {
  isl::union_set all = isl::union_set::empty(nest.isl.get());
  for (const Statement& statement : nest.statements)
    all = all.unite(statement.domain);
  return checked(all);
}

unsigned shared_depth(const Statement& a, const Statement& b) {
  return std::ranges::mismatch(a.loops, b.loops).in1 - a.loops.begin();
}

std::string describe(const Nest& nest) {
  std::string out = fmt::format("guard: {}\n", text(nest.required.gist(parameter_ranges(nest))));
  if (!holds(nest.excluded.is_empty()))
    out += fmt::format("  but not {}\n", text(nest.excluded));
  for (auto [index, array] : llvm::enumerate(nest.arrays))
    if (array.copy_of)
      out += fmt::format("private A{} stands in for A{}, with a copy for each iteration of {} loop{}\n",
                         index, *array.copy_of, array.copies, array.copies == 1 ? "" : "s");
  for (const Statement& statement : nest.statements) {
    out += fmt::format("statement {}\n", text(statement.domain));
    for (const Access& access : statement.accesses)
      out += fmt::format("  {}{} {}\n", access.certain ? "" : "perhaps ", access.writes ? "writes" : "reads",
                         text(elements_of(nest, access).gist_domain(statement.domain)));
    for (const Update& update : statement.updates)
      out += fmt::format("  reduces into A{} by {}\n", statement.accesses[update.write].array,
                         name_of(update.op));
  }
  return out;
}

} // namespace perch::compiler
