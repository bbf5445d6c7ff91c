#include "daemon/compiler/analyse/private_arrays.h"

#include "daemon/compiler/analyse/scalars.h"
#include "daemon/compiler/analyse/stretches.h"
#include "daemon/compiler/nest/edit.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long last_writes_quota = 200'000;

struct Use {
  Statement* statement;
  Access* access;
};

std::vector<Use> uses_in(Nest& nest, const Stretch& stretch) {
  std::vector<Use> uses;
  for (Statement& statement : nest.statements)
    for (Access& access : statement.accesses)
      if (access.array == stretch.array && stretch.holds(statement))
        uses.push_back({&statement, &access});
  return uses;
}

/// { S0[i, j] -> [i, j + 1] }: the first `depth` counters, then the element.
isl::map iteration_and_element(const Nest& nest, const Use& use, unsigned depth) {
  isl::map counters = use.access->instances.identity();
  counters = counters.project_out(isl::dim::out, depth, use.statement->loops.size() - depth);
  return checked(counters.flat_range_product(elements_of(nest, *use.access)));
}

/// { [i, e] : i = n - 1 }: each element, after the iteration that is the last in the stretch to write it.
isl::set last_writes(const Nest& nest, const Stretch& stretch, ArrayRef<Use> uses, unsigned depth) {
  unsigned rank = nest.arrays[stretch.array].rank;
  isl::set writes = isl::set::empty(nest.context.space().add_unnamed_tuple(depth + rank));
  for (const Use& use : uses)
    if (use.access->writes)
      writes = writes.unite(iteration_and_element(nest, use, depth).range().reset_tuple_id());

  using isl::dim;
  unsigned outer = stretch.outer;
  unsigned inner = depth - outer;
  isl::map writers = isl::map::from_range(writes.intersect_params(nest.context).coalesce())
                         .move_dims(dim::in, 0, dim::out, 0, outer)
                         .move_dims(dim::in, outer, dim::out, inner, rank);
  isl::map last = writers.lexmax()
                      .move_dims(dim::out, inner, dim::in, outer, rank)
                      .move_dims(dim::out, 0, dim::in, 0, outer);
  return checked(last.range().gist_params(nest.context).coalesce());
}

/// The subscripts, if the uses all reach the same element for certain.
std::optional<std::vector<long>> only_element(ArrayRef<Use> uses) {
  std::optional<std::vector<long>> only;
  for (const Use& use : uses) {
    std::vector<long> element;
    for (const isl::pw_aff& subscript : use.access->subscripts)
      if (std::optional<long> value = constant_value(subscript))
        element.push_back(*value);
    if (element.size() < use.access->subscripts.size() || element != only.value_or(element) ||
        use.access->type != uses.front().access->type || (use.access->writes && !use.access->certain))
      return std::nullopt;
    only = element;
  }
  return only;
}

/// Inserts `real = scratch` at the end of the body of the loop that `last` has the last counter of.
void add_copy_out(Nest& nest, Site& site, const Use& beside, const isl::set& last, unsigned depth,
                  Access scratch, Access real) {
  std::vector<unsigned> loops(beside.statement->loops.begin(), beside.statement->loops.begin() + depth);
  while (loops.size() < count(last.tuple_dim())) {
    loops.push_back(site.loops.size());
    site.loops.emplace_back();
  }
  unsigned end = end_of_loop(nest, beside.statement - nest.statements.data(), depth - 1);
  Statement copy = copy_statement(nest, last, std::move(loops), std::move(scratch), std::move(real));
  nest.statements.insert(nest.statements.begin() + end, std::move(copy));
  renumber(nest);
}

unsigned add_scratch(Nest& nest, Site& site, unsigned real) {
  nest.arrays.push_back({.role = ArrayRole::scratch,
                         .element_size = nest.arrays[real].element_size,
                         .live_out = false,
                         .copy_of = real});
  site.array_names.push_back("private copies of " + site.array_names[real]);
  return nest.arrays.size() - 1;
}

/// One element is a scalar in all but name, and so can live in a register.
void make_scalar(Nest& nest, Site& site, ArrayRef<Use> uses, const isl::set& last, unsigned depth,
                 ArrayRef<long> element) {
  isl::set when = keep_dimensions(last, 0, depth);
  Access real{.array = uses.front().access->array, .type = uses.front().access->type};
  for (long subscript : element)
    real.subscripts.push_back(constant_on(when.space(), subscript));
  Access scalar{.array = add_scratch(nest, site, real.array),
                .type = real.type,
                .subscripts = {constant_on(when.space(), 0)}};
  nest.arrays.back().scalar = true;
  for (auto [statement, access] : uses) {
    access->array = scalar.array;
    access->subscripts = {constant_on(statement->domain.space(), 0)};
  }
  add_copy_out(nest, site, uses.front(), when, depth, scalar, real);
  expand_scalar(nest, scalar.array);
}

void make_copies(Nest& nest, Site& site, ArrayRef<Use> uses, const isl::set& last,
                 ArrayRef<unsigned> levels) {
  unsigned depth = levels.back() + 1;
  Access real{.array = uses.front().access->array, .type = uses.front().access->type};
  const Array original = nest.arrays[real.array];
  if (any_of(uses, [&](const Use& use) { return use.access->type != real.type; }))
    real.type = IntegerType::get(real.type->getContext(), 8 * original.element_size);
  for (unsigned d = 0; d < original.rank; ++d)
    real.subscripts.push_back(variable_on(last.space(), depth + d));

  unsigned scratch = add_scratch(nest, site, real.array);
  nest.arrays[scratch].copies = levels.size();
  nest.arrays[scratch].rank = levels.size() + original.rank;
  auto redirect = [&](Access& access, const isl::space& space) {
    access.array = scratch;
    for (unsigned level : reverse(levels))
      access.subscripts.insert(access.subscripts.begin(), variable_on(space, level));
  };
  for (auto [statement, access] : uses)
    redirect(*access, statement->domain.space());
  Access copy = real;
  redirect(copy, last.space());
  add_copy_out(nest, site, uses.front(), last, depth, copy, real);
}

bool expand(Nest& nest, Site& site, const Stretch& stretch, ArrayRef<unsigned> levels) {
  std::vector<Use> uses = uses_in(nest, stretch);
  unsigned depth = levels.back() + 1;
  auto last = within_quota(nest.isl.get(), last_writes_quota,
                           [&] { return last_writes(nest, stretch, uses, depth); });
  if (!last)
    return false;

  if (all_of(uses, [](const Use& use) { return use.access->writes && use.access->certain; })) {
    // With no reader there is nothing to keep, so only the last writes need happen.
    for (const Use& use : uses)
      use.access->instances =
          checked(iteration_and_element(nest, use, depth).intersect_range(*last).domain().coalesce());
  } else if (auto element = only_element(uses)) {
    make_scalar(nest, site, uses, *last, depth, *element);
  } else {
    make_copies(nest, site, uses, *last, levels);
  }
  return true;
}

} // namespace

bool expand_private_arrays(Nest& nest, Site& site, ArrayRef<Dependences> by_array) {
  std::vector<Stretch> stretches = private_stretches(nest, by_array);
  // The dependences speak of the statements as they are now, so all is decided before anything changes.
  std::vector<std::vector<unsigned>> levels;
  levels.reserve(stretches.size());
  for (const Stretch& stretch : stretches)
    levels.push_back(levels_to_free(nest, by_array, stretches, stretch));
  bool changed = false;
  for (auto [stretch, own] : zip_equal(stretches, levels))
    changed |= !own.empty() && expand(nest, site, stretch, own);
  return changed;
}

} // namespace perch::compiler
