#include "daemon/compiler/vary/specialise.h"

#include "daemon/compiler/nest/edit.h"

#include <llvm/IR/Constants.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// [p0] -> { S[i] : i < p0 } and [p0] -> { : p0 = 9 } give [p0] -> { S[i] : i < 9 }.
isl::set substitute(const isl::set& set, const isl::set& fixed) {
  return checked(set.intersect_params(fixed).project_out_all_params().align_params(fixed.space()).coalesce());
}

isl::pw_aff substitute(const isl::pw_aff& function, const isl::set& fixed) {
  return checked(isl::manage(isl_pw_aff_gist_params(function.copy(), fixed.copy())).coalesce());
}

void fix_inputs(const Nest& nest, Statement& statement, ArrayRef<std::int64_t> values) {
  for (auto [operand, argument] : zip_equal(statement.operands, statement.function->args()))
    for (auto [parameter, value] : zip_equal(nest.parameters, values))
      if (operand.kind == Operand::Kind::input && operand.index == parameter.input)
        argument.replaceAllUsesWith(ConstantInt::getSigned(argument.getType(), value));
}

} // namespace

void specialise(Nest& nest, ArrayRef<std::int64_t> values) {
  if (values.size() != nest.parameters.size())
    throw Decline("sizes", "the nest has another number of parameters");
  isl::set fixed = parameter_ranges(nest);
  for (auto [p, value] : enumerate(values))
    fixed = isl::manage(
        isl_set_fix_val(fixed.release(), isl_dim_param, p, isl::val(nest.isl.get(), value).release()));
  nest.required = checked(nest.required.intersect(fixed));
  nest.context = checked(nest.context.intersect(fixed));

  for (Array& array : nest.arrays)
    for (isl::pw_aff& row : array.rows)
      row = substitute(row, fixed);
  for (Statement& statement : nest.statements) {
    statement.domain = substitute(statement.domain, nest.context);
    // Later stages rely on what lifting ensures: that each statement runs.
    if (holds(statement.domain.is_empty()))
      throw Decline("sizes", "a part of the nest does nothing at those sizes");
    for (Access& access : statement.accesses) {
      access.instances = substitute(access.instances, fixed);
      for (isl::pw_aff& subscript : access.subscripts)
        subscript = substitute(subscript, fixed);
    }
    fix_inputs(nest, statement, values);
  }
  renumber(nest);
}

} // namespace perch::compiler
