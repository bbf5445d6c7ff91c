#include "daemon/compiler/cpu/model.h"

#include "daemon/compiler/cpu/statements.h"
#include "daemon/compiler/cpu/trial.h"

#include <map>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr double short_loop = 8;
constexpr double most_unrolled = 64; // Instances.
constexpr long near_values = 4;      // A stride of up to this many values still uses most of a cache line.

using Matrix = std::vector<SmallVector<long, 4>>;

/// Linear forms in a statement's axes.
struct Basis {
  Matrix subscripts;
  Matrix iterators;
};

long factor_of(const isl::aff& function, unsigned axis) {
  return checked(isl::manage(isl_aff_get_coefficient_val(function.get(), isl_dim_in, axis))).num_si();
}

Basis source_basis(const Nest& nest, const Statement& statement) {
  unsigned depth = statement.loops.size();
  Basis basis;
  for (unsigned d = 0; d < depth; ++d)
    basis.iterators.emplace_back(depth, 0)[d] = 1;
  for (const Access& access : statement.accesses)
    for (const isl::pw_aff& subscript : drop_begin(access.subscripts, nest.arrays[access.array].copies))
      if (std::optional<isl::aff> form = as_affine(subscript)) {
        basis.subscripts.emplace_back();
        for (unsigned d = 0; d < depth; ++d)
          basis.subscripts.back().push_back(factor_of(*form, d));
      }
  return basis;
}

/// Adds offsets[e] times each outer axis e to the axis after them.
void shift_axis(Matrix& forms, ArrayRef<long> offsets) {
  for (auto& form : forms)
    for (auto [e, offset] : enumerate(offsets))
      form[e] -= form[offsets.size()] * offset;
}

/// Makes one of the subscripts the loop's axis, if that leaves fewer terms in all of them.
void choose_axis(ArrayRef<Basis*> inside, unsigned depth) {
  Matrix all;
  for (const Basis* basis : inside)
    append_range(all, basis->subscripts);
  auto terms_after = [&](ArrayRef<long> offsets) {
    Matrix shifted = all;
    shift_axis(shifted, offsets);
    std::size_t terms = 0;
    for (const auto& form : shifted)
      terms += form.size() - llvm::count(form, 0);
    return terms;
  };
  SmallVector<long> best(depth, 0);
  for (ArrayRef<long> form : all) {
    if (std::abs(form[depth]) != 1 || any_of(form, [](long factor) { return std::abs(factor) > 1; }))
      continue;
    SmallVector<long> offsets;
    for (long factor : form.take_front(depth))
      offsets.push_back(factor * form[depth]);
    if (offsets != best && terms_after(offsets) < terms_after(best))
      best = offsets;
  }
  for (Basis* basis : inside) {
    shift_axis(basis->subscripts, best);
    shift_axis(basis->iterators, best);
  }
}

/// The statements of one loop share its axis, so that they stay in step.
std::vector<Basis> choose_axes(const Nest& nest) {
  std::vector<Basis> bases;
  bases.reserve(nest.statements.size());
  for (const Statement& statement : nest.statements)
    bases.push_back(source_basis(nest, statement));
  std::map<std::pair<unsigned, unsigned>, std::vector<Basis*>> loops;
  for (auto [statement, basis] : zip_equal(nest.statements, bases))
    for (auto [depth, loop] : enumerate(statement.loops))
      loops[{depth, loop}].push_back(&basis);
  for (auto& [loop, inside] : reverse(loops))
    choose_axis(inside, loop.first);
  return bases;
}

Stride stride_of(const Array& array, const Access& access, unsigned axis) {
  long elements = 0;
  std::optional<long> pitch = 1;
  bool moves = false;
  for (unsigned d = access.subscripts.size(); d-- > 0;) {
    if (involves(access.subscripts[d], axis)) {
      std::optional<isl::aff> form = as_affine(access.subscripts[d]);
      if (!form || !pitch)
        return d + 1 == access.subscripts.size() ? Stride::near : Stride::far;
      elements += factor_of(*form, axis) * *pitch;
      moves = true;
    }
    std::optional<long> row = d > 0 && !array.rows.empty() ? constant_value(array.rows[d - 1]) : std::nullopt;
    pitch = pitch && row && *row <= near_values * access.width ? std::optional(*pitch * *row) : std::nullopt;
  }
  if (!moves)
    return Stride::none;
  if (std::abs(elements) == access.width)
    return Stride::unit;
  return std::abs(elements) <= near_values * access.width ? Stride::near : Stride::far;
}

unsigned planned_axes(const isl::set& domain) {
  unsigned axes = count(domain.tuple_dim());
  for (double copies = 1; axes > 1; --axes) {
    auto [least, greatest] = range_of(domain, axes - 1);
    copies *= greatest - least + 1;
    if (greatest - least >= short_loop || copies > most_unrolled)
      break;
  }
  return axes;
}

Unit unit_of(const Nest& nest, const Statement& statement, const isl::multi_aff& to_source) {
  auto over_axes = [&](const isl::set& set) {
    return checked(set.preimage(to_source).intersect_params(nest.context).coalesce());
  };
  Unit unit{statement};
  unit.domain = over_axes(statement.domain);
  if (holds(unit.domain.is_empty()))
    return unit;
  unit.axes = planned_axes(statement.domain.remove_divs());
  for (unsigned d = 0; d < statement.loops.size(); ++d) {
    unit.iterators.emplace_back(to_source.at(static_cast<int>(d)));
    auto [least, greatest] = range_of(nest, statement.domain, d);
    unit.trips.push_back(greatest - least + 1);
  }
  for (auto [index, access] : enumerate(unit.accesses)) {
    access.instances = over_axes(access.instances);
    for (isl::pw_aff& subscript : access.subscripts)
      subscript = checked(subscript.pullback(to_source).gist(unit.domain).coalesce());
    if (nest.arrays[access.array].alarm)
      unit.alarms = true;
    else if (!holds(access.instances.is_empty()))
      unit.used.push_back(index);
    unit.strides.emplace_back();
    for (unsigned d = 0; d < statement.loops.size(); ++d)
      unit.strides.back().push_back(stride_of(nest.arrays[access.array], access, d));
  }
  std::erase_if(unit.updates,
                [&](const Update& update) { return nest.arrays[unit.accesses[update.write].array].alarm; });
  return unit;
}

} // namespace

isl::aff linear(const isl::space& space, ArrayRef<long> factors, long constant) {
  isl_aff* sum = isl_aff_zero_on_domain_space(space.copy());
  for (auto [d, factor] : enumerate(factors))
    sum = isl_aff_set_coefficient_si(sum, isl_dim_in, d, factor);
  return checked(isl::manage(isl_aff_set_constant_si(sum, constant)));
}

std::optional<isl::aff> as_affine(const isl::pw_aff& function) {
  if (count(function.n_piece()) != 1)
    return std::nullopt;
  isl::aff form;
  (void)function.foreach_piece([&](const isl::set&, const isl::aff& piece) {
    form = piece;
    return isl::stat::ok();
  });
  bool whole = isl_aff_involves_locals(form.get()) == isl_bool_false &&
               holds(isl::manage(isl_aff_get_denominator_val(form.get())).is_one());
  return whole ? std::optional(form) : std::nullopt;
}

bool involves(const isl::pw_aff& function, unsigned axis) {
  return holds(isl::manage(isl_pw_aff_involves_dims(function.get(), isl_dim_in, axis, 1)));
}

Model model_of(const Nest& nest, const Dependences& dependences, const CompileOptions& options,
               Module& module) {
  Model model{nest, options, machine_for(options)};
  isl::union_pw_multi_aff to_source = isl::union_pw_multi_aff::empty(nest.isl.get());
  for (auto [statement, basis] : zip_equal(nest.statements, choose_axes(nest))) {
    isl::space space = statement.domain.space();
    isl::multi_aff own = isl::multi_aff::zero(space.map_from_set());
    for (auto [d, form] : enumerate(basis.iterators))
      own = own.set_at(static_cast<int>(d), linear(space, form));
    to_source = to_source.union_add(isl::union_pw_multi_aff(checked(own)));
    model.units.push_back(unit_of(nest, statement, own));
    model.units.back().function = copy_statement(model.units.back(), options, module);
  }
  auto over_axes = [&](const isl::union_map& pairs) {
    return checked(pairs.preimage_domain(to_source).preimage_range(to_source).intersect_params(nest.context));
  };
  model.order = over_axes(dependences.without_alarm);
  model.relaxed = over_axes(dependences.relaxed);
  model.source_order = checked(nest.source_order.pullback(to_source));
  if (!nest.imported.is_null())
    model.imported = checked(nest.imported.pullback(to_source));
  model.exact = all_of(model.units, is_exact);
  settle_helpers(model);
  return model;
}

} // namespace perch::compiler::cpu
