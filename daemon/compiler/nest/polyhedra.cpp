#include "daemon/compiler/nest/polyhedra.h"

#include <limits>

namespace perch::compiler {
namespace {

std::string take_text(char* characters) {
  if (!characters)
    decline_as_too_complex();
  std::string result = characters;
  std::free(characters);
  return result;
}

double as_double(const isl::val& value, double if_unbounded) {
  return holds(value.is_int()) ? to_double(value) : if_unbounded;
}

} // namespace

void decline_as_too_complex() {
  throw Decline("too complex", "the nest's bounds and subscripts are too complex to analyse",
                "simplify its conditions, or split it into smaller nests");
}

bool holds(const isl::boolean& answer) {
  if (answer.is_error())
    decline_as_too_complex();
  return answer.is_true();
}

unsigned count(const isl::size& size) {
  if (size.is_error())
    decline_as_too_complex();
  return static_cast<unsigned>(size);
}

isl::id numbered(isl::ctx context, const std::string& prefix, unsigned number) {
  return checked(isl::id::alloc(context, prefix + std::to_string(number), nullptr));
}

std::vector<isl::set> pieces_of(const isl::set& set) {
  isl::basic_set_list list = set.basic_set_list();
  std::vector<isl::set> pieces;
  for (unsigned i = 0, size = count(list.size()); i < size; ++i)
    pieces.emplace_back(checked(list.at(static_cast<int>(i))));
  return pieces;
}

std::vector<isl::map> maps_of(const isl::union_map& relation) {
  isl::map_list list = relation.map_list();
  std::vector<isl::map> maps;
  for (unsigned i = 0, size = count(list.size()); i < size; ++i)
    maps.push_back(checked(list.at(static_cast<int>(i))));
  return maps;
}

std::optional<isl::map> map_from(const isl::union_map& relation, const isl::set& domain) {
  std::vector<isl::map> maps = maps_of(relation.intersect_domain(isl::union_set(checked(domain))));
  if (maps.empty() || holds(maps.front().is_empty()))
    return std::nullopt;
  return maps.front();
}

double to_double(const isl::val& integer) {
  return std::strtod(text(integer).c_str(), nullptr);
}

std::optional<long> constant_value(const isl::pw_aff& function) {
  if (!holds(function.is_cst()))
    return std::nullopt;
  isl::val least = isl::manage(isl_pw_aff_min_val(function.copy()));
  if (!holds(least.is_int()) || !holds(least.eq(isl::manage(isl_pw_aff_max_val(function.copy())))))
    return std::nullopt;
  return least.num_si();
}

isl::pw_aff constant_on(const isl::space& domain, long value) {
  return checked(isl::aff(isl::local_space(domain), isl::val(checked(domain).ctx(), value)));
}

isl::pw_aff variable_on(const isl::space& domain, unsigned position) {
  return checked(isl::pw_aff::var_on_domain(isl::local_space(domain), isl::dim::set, position));
}

isl::set bind_leading(const isl::set& set, unsigned dimensions, const std::string& prefix) {
  unsigned first = count(set.dim(isl::dim::param));
  isl::set bound =
      isl::manage(isl_set_move_dims(set.copy(), isl_dim_param, first, isl_dim_set, 0, dimensions));
  for (unsigned d = 0; d < dimensions; ++d)
    bound = bound.set_dim_id(isl::dim::param, first + d, numbered(set.ctx(), prefix, d));
  return checked(bound);
}

isl::set keep_dimensions(const isl::set& set, unsigned first, unsigned dimensions) {
  unsigned end = first + dimensions;
  isl::set kept = set.project_out(isl::dim::set, end, count(set.tuple_dim()) - end);
  return checked(kept.project_out(isl::dim::set, 0, first).reset_tuple_id().coalesce());
}

isl::set box_around(const isl::set& set) {
  isl::set box = isl::manage(isl_set_from_params(set.params().coalesce().release()));
  for (unsigned d = 0, rank = count(set.tuple_dim()); d < rank; ++d) {
    isl::set values = keep_dimensions(set, d, 1);
    isl::set above = values.apply(isl::map::lex_le(values.space())).coalesce();
    isl::set below = values.apply(isl::map::lex_ge(values.space())).coalesce();
    box = isl::manage(isl_set_flat_product(box.release(), above.intersect(below).release())).coalesce();
  }
  return checked(
      isl::manage(isl_set_reset_space(box.align_params(set.space()).release(), set.space().release())));
}

std::pair<double, double> range_of(const isl::set& set, unsigned dimension) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  auto position = static_cast<int>(dimension);
  return {as_double(set.dim_min_val(position), -infinity), as_double(set.dim_max_val(position), infinity)};
}

std::string text(const isl::val& value) {
  return take_text(isl_val_to_str(value.get()));
}

std::string text(const isl::set& set) {
  return take_text(isl_set_to_str(isl::manage(isl_set_drop_unused_params(set.copy())).get()));
}

std::string text(const isl::map& map) {
  return take_text(isl_map_to_str(isl::manage(isl_map_drop_unused_params(map.copy())).get()));
}

std::string text(const isl::union_map& map) {
  return take_text(isl_union_map_to_str(map.get()));
}

std::string text(const isl::pw_aff& function) {
  return take_text(isl_pw_aff_to_str(isl::manage(isl_pw_aff_drop_unused_params(function.copy())).get()));
}

std::string text(const isl::schedule& schedule) {
  return take_text(isl_schedule_to_str(schedule.get()));
}

} // namespace perch::compiler
