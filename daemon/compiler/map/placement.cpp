#include "daemon/compiler/map/placement.h"

using namespace llvm;

namespace perch::compiler {
namespace {

/// True if every value still reaches the same reads when each thread keeps the scalar in a single cell.
bool fits_register(const Nest& nest, const Plan& plan, unsigned array) {
  isl::union_map writes = accesses_where(nest, [&](const Access& a) { return a.array == array && a.writes; });
  isl::union_map reads = accesses_where(nest, [&](const Access& a) { return a.array == array && !a.writes; });
  isl::union_map cells = isl::union_map::empty(nest.isl.get());
  for (auto [index, kernel] : enumerate(plan.kernels))
    for (const isl::map& place : maps_of(kernel.place))
      cells = cells.unite(place.set_range_tuple(numbered(nest.isl.get(), "K", index)));
  isl::union_map folded = value_flow(cells.intersect_domain(writes.domain()),
                                     cells.intersect_domain(reads.domain()), plan.schedule);
  isl::union_map expanded = value_flow(writes, reads, plan.schedule);
  return holds(folded.intersect_params(nest.context).is_equal(expanded.intersect_params(nest.context)));
}

/// A superset whose bounds are quick to find. Those of a union of lattices can take isl very long.
isl::set relaxed(const isl::set& set) {
  return checked(count(set.n_basic_set()) <= 2 ? set : set.remove_divs().coalesce());
}

/// True if `covering` has every element of the box around `set`.
bool covers_box(const Nest& nest, const isl::set& covering, const isl::set& set) {
  auto covers = [&] { return holds(box_around(set).intersect_params(nest.context).is_subset(covering)); };
  return within_quota(nest.isl.get(), proof_quota, covers).value_or(false);
}

/// To keep an element in a register through a loop, LLVM loads it first, even if the loop then starts by
/// writing it. The value is not used, but no kernel should read memory that was never set.
bool may_load_unset(const Nest& nest, const Plan& plan, unsigned array, const isl::set& sent) {
  auto all_sent = [&] {
    isl::set read = footprint(nest, array, [](const Access& a) { return !a.writes; });
    return holds(read.intersect_params(nest.context).is_subset(sent));
  };
  return any_of(plan.kernels,
                [&](const Kernel& kernel) {
                  return touches(nest, kernel, array, true) && touches(nest, kernel, array, false);
                }) &&
         !within_quota(nest.isl.get(), proof_quota, all_sent).value_or(false);
}

ElementType element_type(const Type& type) {
  return type.isDoubleTy() ? ElementType::f64 : type.isFloatTy() ? ElementType::f32 : ElementType::bytes;
}

/// Tells the verifier where the floating-point values are.
void describe_elements(const Nest& nest, unsigned index, ArrayInfo& info) {
  const Array& array = nest.arrays[index];
  std::optional<long> record = array.rows.empty() ? std::nullopt : constant_value(array.rows.back());
  bool uniform = true;
  for (const Statement& statement : nest.statements)
    for (const Access& access : statement.accesses) {
      if (access.array != index)
        continue;
      info.alignment = std::max(info.alignment, alignment_of(nest, access));
      if (!access.writes)
        continue;
      Type* scalar = access.type->getScalarType();
      FloatField field{element_type(*scalar), 0, scalar->getPrimitiveSizeInBits() / 8};
      uniform &= field.type != ElementType::bytes && field.period == array.element_size;
      if (auto column = constant_value(access.subscripts.back()); record && column && scalar == access.type)
        field = {field.type, static_cast<std::uint64_t>(*column) * array.element_size,
                 static_cast<std::uint64_t>(*record) * array.element_size};
      if (field.type != ElementType::bytes && !is_contained(info.float_fields, field))
        info.float_fields.push_back(field);
    }
  if (uniform && !info.float_fields.empty()) {
    info.type = info.float_fields.front().type;
    info.float_fields.clear();
  }
}

} // namespace

unsigned alignment_of(const Nest& nest, const Access& access) {
  unsigned element = nest.arrays[access.array].element_size;
  unsigned alignment = MinAlign(element * access.width, widest_access);
  isl::pw_aff offset = access.subscripts.back().scale(element);
  auto is_multiple = [&](long of) {
    isl::set aligned = offset.mod(of).eq_set(constant_on(access.instances.space(), 0));
    return holds(access.instances.intersect_params(nest.context).is_subset(aligned));
  };
  while (element % alignment != 0 && !is_multiple(alignment))
    alignment /= 2;
  return alignment;
}

Placement place(const Nest& nest, const Dependences& dependences, const Plan& plan, unsigned index) {
  const Array& array = nest.arrays[index];
  isl::set nothing = isl::set::empty(array_space(nest, index));
  Placement placement{.held = relaxed(footprint(nest, index, [](const Access&) { return true; })),
                      .sent = nothing,
                      .written = nothing};
  placement.info = {.role = array.role,
                    .rank = array.rank,
                    .element_size = array.element_size,
                    .alarm = array.alarm,
                    .strides = array.strides.value_or(0),
                    .blank = array.blank};
  if (array.role == ArrayRole::watched) {
    placement.held = isl::set::universe(nothing.space()).fix_si(isl::dim::set, 0, 0);
    return placement;
  }
  if (holds(placement.held.is_empty()) ||
      (array.role == ArrayRole::scratch && array.scalar && fits_register(nest, plan, index))) {
    placement.on_device = false;
    return placement;
  }
  describe_elements(nest, index, placement.info);
  if (array.extent) {
    const isl::pw_aff subscript = variable_on(nothing.space(), 0);
    const isl::pw_aff extent =
        isl::manage(isl_pw_aff_param_on_domain_id(isl::set::universe(nothing.space()).release(),
                                                  numbered(nest.isl.get(), "p", *array.extent).release()));
    placement.sent = checked(subscript.lt_set(extent).lower_bound_si(isl::dim::set, 0, 0));
    placement.held = placement.sent;
    return placement;
  }
  if (array.role == ArrayRole::memory)
    placement.sent = relaxed(dependences.live_in.range().extract_set(nothing.space()).coalesce());
  placement.info.cleared = may_load_unset(nest, plan, index, placement.sent);
  if (array.role == ArrayRole::scratch)
    return placement;

  // The original may leave by a side exit before it gets that far.
  placement.info.sent_is_touched =
      none_of(nest.arrays, std::mem_fn(&Array::alarm)) &&
      covers_box(nest, footprint(nest, index, [](const Access& a) { return a.certain; }), placement.sent);
  if (array.live_out) {
    placement.written = relaxed(footprint(nest, index, [](const Access& a) { return a.writes; }));
    isl::set certain = footprint(nest, index, [](const Access& a) { return a.writes && a.certain; });
    placement.info.masked = !covers_box(nest, certain, placement.written);
  }
  for (const isl::set& part : {placement.sent, placement.written})
    if (!holds(part.is_subset(placement.held)))
      placement.held = placement.held.unite(part);
  return placement;
}

} // namespace perch::compiler
