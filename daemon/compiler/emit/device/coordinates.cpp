#include "daemon/compiler/emit/device/coordinates.h"

using namespace llvm;

namespace perch::compiler {
namespace {

std::pair<char, unsigned> name_of(const Variables& variables, unsigned variable, Origin origin) {
  if (variable >= variables.step)
    return {origin.step, variable - variables.step};
  if (variable >= variables.point)
    return {origin.point, variable - variables.point};
  return variable >= variables.host ? std::pair('h', variable - variables.host) : std::pair('p', variable);
}

isl::pw_aff parameter_on(const isl::set& domain, char letter, unsigned number) {
  return checked(isl::manage(isl_pw_aff_param_on_domain_id(
      isl::set::universe(domain.space()).release(), numbered(domain.ctx(), {letter}, number).release())));
}

} // namespace

Integer evaluate(DeviceFunction& f, const Affine& function, Origin origin) {
  Integer sum = f.expressions.constant(0);
  for (auto [variable, factor] : enumerate(function.factors))
    if (factor != 0) {
      auto [letter, number] = name_of(f.kernel.lockstep->variables, variable, origin);
      sum = f.expressions.add(sum, f.expressions.named(letter, number), factor);
    }
  return f.expressions.add(sum, function.constant);
}

isl::pw_aff function_on(const isl::set& domain, const Variables& variables, const Affine& function,
                        Origin origin) {
  isl::pw_aff sum = constant_on(domain.space(), function.constant);
  for (auto [variable, factor] : enumerate(function.factors))
    if (factor != 0) {
      auto [letter, number] = name_of(variables, variable, origin);
      sum = sum.add(parameter_on(domain, letter, number).scale(factor));
    }
  return checked(sum);
}

isl::set within(const isl::set& set, unsigned dimension, const isl::pw_aff& start, long length) {
  isl::pw_aff value = variable_on(set.space(), dimension);
  return checked(set.intersect(value.ge_set(start)).intersect(value.lt_set(start.add_constant(length))));
}

isl::set within(const isl::set& set, unsigned dimension, char letter, unsigned number, long length) {
  return within(set, dimension, parameter_on(set, letter, number), length);
}

} // namespace perch::compiler
