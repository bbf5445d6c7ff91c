#include "daemon/compiler/cpu/scope.h"

#include <llvm/ADT/BitVector.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

const Part* part_of(const Scope& scope, unsigned unit) {
  auto found = std::ranges::find(scope.parts, unit, &Part::unit);
  return found == scope.parts.end() ? nullptr : &*found;
}

std::vector<Edge> cut_down(const Scope& scope, const std::vector<Edge>& edges) {
  std::vector<Edge> kept;
  for (const Edge& edge : edges) {
    const Part* from = part_of(scope, edge.from);
    const Part* to = part_of(scope, edge.to);
    if (!from || !to)
      continue;
    isl::map pairs = edge.pairs.intersect_domain(from->instances).intersect_range(to->instances);
    if (!holds(pairs.is_empty()))
      kept.push_back({edge.from, edge.to, checked(pairs.coalesce())});
  }
  return kept;
}

/// The pairs that have the same value of the row.
isl::map level_pairs(const Row& row, const Edge& edge) {
  isl::map to = value_on(row, edge.to, edge.pairs.space().range()).as_map();
  return value_on(row, edge.from, edge.pairs.space().domain()).as_map().apply_range(to.reverse());
}

} // namespace

Scope whole_nest(const Model& model) {
  Scope scope{&model};
  for (auto [index, unit] : enumerate(model.units)) {
    if (holds(unit.domain.is_empty()))
      continue;
    Part part{static_cast<unsigned>(index), unit.domain, {}, unit.trips};
    for (unsigned axis = 0; axis < unit.axes; ++axis)
      if (unit.trips[axis] > 1)
        part.free.push_back(axis);
    scope.parts.push_back(std::move(part));
  }
  scope.threaded = model.nest.choices.cpu.threads == 1;
  return scope;
}

std::vector<Edge> edges_among(const Scope& scope, const isl::union_map& pairs) {
  auto number = [](const isl::id& tuple) -> unsigned { return std::stoul(checked(tuple).name().substr(1)); };
  std::vector<Edge> edges;
  for (const isl::map& map : maps_of(pairs))
    edges.push_back({number(map.domain_tuple_id()), number(map.range_tuple_id()), map});
  // isl lists them in the order of a hash table.
  std::ranges::sort(edges, {}, [](const Edge& edge) { return std::pair(edge.from, edge.to); });
  return cut_down(scope, edges);
}

const Unit& unit_of(const Scope& scope, const Part& part) {
  return scope.model->units[part.unit];
}

const Part& anchor(const Scope& scope) {
  return *std::ranges::max_element(scope.parts, {}, [&](const Part& part) {
    return std::pair(part.free.size(), unit_of(scope, part).operations);
  });
}

isl::pw_aff counter(const Scope& scope, unsigned number, long offset) {
  isl::ctx context = scope.model->nest.isl.get();
  isl_set* everywhere = isl::set::universe(isl::space::unit(context)).release();
  isl_pw_aff* value = isl_pw_aff_param_on_domain_id(everywhere, numbered(context, "h", number).release());
  return checked(isl::manage(value).add_constant(offset));
}

isl::pw_aff value_on(const Row& row, unsigned unit, const isl::space& space) {
  const Form& form = row.forms.at(unit);
  return form.given.is_null() ? isl::pw_aff(linear(space, form.factors, form.shift)) : form.given;
}

Scope between(Scope scope, const Row& row, const isl::pw_aff& least, const isl::pw_aff& greatest) {
  for (Part& part : scope.parts) {
    isl::space space = part.instances.space();
    isl::pw_aff value = value_on(row, part.unit, space);
    if (!least.is_null())
      part.instances = checked(part.instances.intersect(value.ge_set(least.insert_domain(space))));
    if (!greatest.is_null())
      part.instances = checked(part.instances.intersect(value.le_set(greatest.insert_domain(space))));
  }
  return scope;
}

void limit_trips(Scope& scope, const Row& row, long size) {
  for (Part& part : scope.parts)
    if (std::optional<unsigned> axis = row.forms.at(part.unit).axis)
      part.trips[*axis] = std::min<double>(part.trips[*axis], size);
}

Scope fix(Scope scope, const Row& row, const isl::pw_aff& value) {
  scope = between(std::move(scope), row, value, value);
  for (Part& part : scope.parts)
    if (std::optional<unsigned> axis = row.forms.at(part.unit).axis)
      erase(part.free, *axis);
  if (row.parallel)
    return scope;
  for (Edge& edge : scope.edges)
    edge.pairs = edge.pairs.intersect(level_pairs(row, edge)).coalesce();
  erase_if(scope.edges, [](const Edge& edge) { return holds(edge.pairs.is_empty()); });
  return scope;
}

bool is_parallel(const Scope& scope, const Row& row) {
  return all_of(scope.edges,
                [&](const Edge& edge) { return holds(edge.pairs.is_subset(level_pairs(row, edge))); });
}

Scope tighten(Scope scope) {
  erase_if(scope.parts, [](const Part& part) { return holds(part.instances.is_empty()); });
  for (Part& part : scope.parts)
    part.instances = checked(part.instances.coalesce());
  scope.edges = cut_down(scope, scope.edges);
  return scope;
}

Scope select(const Scope& scope, function_ref<bool(const Part&)> wanted) {
  Scope chosen = scope;
  erase_if(chosen.parts, [&](const Part& part) { return !wanted(part); });
  erase_if(chosen.edges, [&](const Edge& e) { return !part_of(chosen, e.from) || !part_of(chosen, e.to); });
  return chosen;
}

isl::set values_of(const std::vector<Part>& parts, const Row& row) {
  isl::set all;
  for (const Part& part : parts) {
    isl::set own = part.instances.apply(value_on(row, part.unit, part.instances.space()).as_map());
    all = checked(all.is_null() ? own.remove_divs() : all.unite(own.remove_divs()));
  }
  return checked(all.coalesce());
}

isl::set elements_in(const Model& model, const std::vector<Part>& parts, unsigned array) {
  isl::set elements = isl::set::empty(array_space(model.nest, array));
  for (const Part& part : parts)
    for (const Access& access : model.units[part.unit].accesses)
      if (access.array == array)
        elements = elements.unite(part.instances.apply(elements_of(model.nest, access)));
  return checked(elements.coalesce());
}

bool keeps_apart(const Model& model, const std::vector<Part>& parts, const Row& row, unsigned array) {
  isl::union_map values = isl::union_map::empty(model.nest.isl.get());
  for (const Part& part : parts)
    for (const Access& access : model.units[part.unit].accesses)
      if (access.array == array)
        values = values.unite(elements_of(model.nest, access)
                                  .intersect_domain(part.instances)
                                  .reverse()
                                  .apply_range(value_on(row, part.unit, part.instances.space()).as_map()));
  return holds(values.coalesce().is_single_valued());
}

std::vector<Scope> components(const Scope& scope, function_ref<bool(const Part&, const Part&)> bound) {
  unsigned size = scope.parts.size();
  auto index = [&](unsigned unit) { return part_of(scope, unit) - scope.parts.data(); };
  std::vector<BitVector> after(size, BitVector(size)); // after[a][b]: b leads to a.
  for (const Edge& edge : scope.edges)
    after[index(edge.to)].set(index(edge.from));
  for (unsigned a = 0; a < size; ++a)
    for (unsigned b = 0; b <= a; ++b)
      if (a == b || (bound && bound(scope.parts[a], scope.parts[b]))) {
        after[a].set(b);
        after[b].set(a);
      }
  for (unsigned middle = 0; middle < size; ++middle)
    for (BitVector& sources : after)
      if (sources[middle])
        sources |= after[middle];

  std::vector<Scope> groups;
  for (BitVector done(size); !done.all();) {
    auto is_ready = [&](unsigned a) {
      return !done[a] && all_of(after[a].set_bits(), [&](unsigned b) { return done[b] || after[b][a]; });
    };
    const BitVector& sources = after[*find_if(seq(size), is_ready)];
    groups.push_back(
        select(scope, [&](const Part& p) { return sources[index(p.unit)] && !done[index(p.unit)]; }));
    done |= sources;
  }
  return groups;
}

} // namespace perch::compiler::cpu
