#include "daemon/compiler/lift/assumptions.h"

#include "daemon/compiler/lift/lifter.h"

#include <llvm/Analysis/LoopInfo.h>
#include <polly/Support/GICHelper.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned most_subtracted_pieces = 12; // Subtraction is exponential in these.

/// Polly takes a loop that never ends in the model for undefined behaviour if any of its counters cannot
/// wrap, and then asks for no check. That is right only if those are the counters that end it.
bool ends_without_wrapping(const Loop& loop, ScalarEvolution& evolution) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  return all_of(exiting, [&](BasicBlock* block) {
    auto* test = dyn_cast_if_present<ICmpInst>(polly::getConditionFromTerminator(block->getTerminator()));
    return test && any_of(test->operands(), [&](Value* side) {
             const auto* counter = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(side));
             return counter && counter->getLoop() == &loop && counter->hasNoSignedWrap();
           });
  });
}

/// The parameters for which {0, +, step} leaves its type.
isl::set overflows(polly::Scop& scop, const SCEVAddRecExpr& counter) {
  isl::set iterations = scop.getDomainConditions(counter.getLoop()->getHeader());
  if (iterations.is_null())
    return isl::set::empty(scop.getParamSpace());
  const APInt& step = cast<SCEVConstant>(counter.getOperand(1))->getAPInt();
  APInt last_safe = APInt::getSignedMaxValue(step.getBitWidth()).udiv(step.abs());
  isl::val first_unsafe = polly::valFromAPInt(iterations.ctx().get(), last_safe + 1, /*IsSigned=*/false);
  return checked(
      iterations.lower_bound_val(isl::dim::set, scop.getRelativeLoopDepth(counter.getLoop()), first_unsafe)
          .params()
          .remove_divs());
}

} // namespace

void exclude(Nest& nest, const isl::set& parameters) {
  isl::set ranges = parameter_ranges(nest);
  nest.excluded = checked(nest.excluded.unite(parameters.intersect(ranges).gist(ranges)).coalesce());
  isl::set allowed = nest.required.intersect(ranges);
  if (count(nest.excluded.n_basic_set()) <= most_subtracted_pieces)
    allowed = allowed.subtract(nest.excluded);
  if (holds(allowed.is_empty()))
    throw Decline("model", "the nest's subscripts wrap or leave their rows",
                  "use signed or 64-bit counters, and one shape for each array");
  nest.context = checked(isl::set(allowed.coalesce().remove_divs().simple_hull()).intersect(ranges));
}

void drop_large_constraints(Nest& nest) {
  constexpr double large = 1 << 24;
  isl::basic_set hull = nest.context.simple_hull();
  isl_constraint_list* constraints = isl_basic_set_get_constraint_list(hull.get());
  isl::set light = isl::set::universe(hull.space());
  for (int i = 0; i < isl_constraint_list_size(constraints); ++i) {
    isl::constraint constraint = isl::manage(isl_constraint_list_get_at(constraints, i));
    if (std::abs(to_double(isl::manage(isl_constraint_get_constant_val(constraint.get())))) < large)
      light = light.add_constraint(constraint);
  }
  isl_constraint_list_free(constraints);
  nest.context = checked(light);
}

isl::set assume_tested_first(Lifter& lifter, const Loop& outermost) {
  Nest& nest = lifter.nest;
  isl::set any = isl::set::universe(nest.context.space().add_unnamed_tuple(1));
  isl::set iterations = lifter.scop.getDomainConditions(outermost.getHeader());
  if (iterations.is_null() || count(iterations.tuple_dim()) != 1)
    return any;
  iterations = lifter.adopt(iterations.reset_tuple_id()).intersect_params(nest.context).coalesce();
  isl::set later = any.lower_bound_si(isl::dim::set, 0, 1);
  isl::set tested = iterations.intersect(later).coalesce().gist(later.intersect_params(iterations.params()));
  isl::set joined = iterations.intersect(tested).coalesce();
  if (holds(joined.is_empty()) || count(joined.n_basic_set()) >= count(iterations.n_basic_set()))
    return any;
  exclude(nest, iterations.subtract(tested).params().coalesce());
  return tested;
}

void lift_assumptions(Lifter& lifter, const Candidate& candidate) {
  Nest& nest = lifter.nest;
  isl::set ranges = parameter_ranges(nest);
  // Polly's model is simplified by what it knows as well as by what it assumes, so the guard checks both.
  isl::set required =
      lifter.adopt(lifter.scop.getContext()).intersect(lifter.adopt(lifter.scop.getAssumedContext()));
  if (!all_of(candidate.loops,
              [&](const Loop* loop) { return ends_without_wrapping(*loop, *lifter.scop.getSE()); })) {
    isl::set defined = lifter.scop.getDefinedBehaviorContext();
    if (defined.is_null())
      throw Decline("bound", "a loop's counter may wrap before it reaches its bound",
                    "use a signed counter and test it with <");
    required = required.intersect(lifter.adopt(defined));
  }
  nest.required = checked(required.intersect(ranges).coalesce().gist(ranges));
  nest.excluded = isl::set::empty(ranges.space());
  isl::set invalid = lifter.adopt(lifter.scop.getInvalidContext());
  for (const isl::set& wrapping : lifter.delinearised.wrapping)
    invalid = invalid.unite(lifter.adopt(wrapping).remove_divs());
  for (const SCEVAddRecExpr* counter : candidate.unproven)
    if (counter->hasNoSignedWrap())
      invalid = invalid.unite(lifter.adopt(overflows(lifter.scop, *counter)));
  exclude(nest, invalid);
}

} // namespace perch::compiler
