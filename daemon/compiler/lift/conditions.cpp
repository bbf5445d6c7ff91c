#include "daemon/compiler/lift/conditions.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/lift/assumptions.h"
#include "daemon/compiler/lift/lifter.h"
#include "daemon/compiler/nest/passes.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace perch::compiler {
namespace {

isl::set where(CmpInst::Predicate predicate, const isl::pw_aff& left, const isl::pw_aff& right) {
  switch (predicate) {
  case ICmpInst::ICMP_EQ:
    return left.eq_set(right);
  case ICmpInst::ICMP_NE:
    return left.ne_set(right);
  case ICmpInst::ICMP_SLT:
    return left.lt_set(right);
  case ICmpInst::ICMP_SLE:
    return left.le_set(right);
  case ICmpInst::ICMP_SGT:
    return left.gt_set(right);
  default:
    return left.ge_set(right);
  }
}

/// The block's iterations in which the comparison may be false. `i <u n` may be where i < 0, n < 0 or i >= n.
isl::set may_fail(polly::Scop& scop, BasicBlock* block, const Comparison& comparison) {
  auto [left, left_wraps] = scop.getPwAff(comparison.left, block);
  auto [right, right_wraps] = scop.getPwAff(comparison.right, block);
  CmpInst::Predicate opposite = CmpInst::getInversePredicate(comparison.predicate);
  isl::set failing =
      where(ICmpInst::getSignedPredicate(opposite), left, right).unite(left_wraps).unite(right_wraps);
  if (CmpInst::isUnsigned(opposite))
    for (const isl::pw_aff& side : {left, right})
      failing = failing.unite(side.lt_set(constant_on(checked(side).domain().space(), 0)));
  return checked(failing);
}

/// The parameters for which a loop is entered and never meets its bound, as `i != n` may not. Polly takes
/// that for undefined and models no iteration at all, so no condition in the loop would be seen to fail.
isl::set endless(polly::Scop& scop, const Loop& loop) {
  isl::set iterations = scop.getDomainConditions(loop.getHeader());
  if (iterations.is_null())
    return isl::set::empty(scop.getParamSpace());
  const isl::set ending =
      iterations.reset_tuple_id().project_out(isl::dim::set, scop.getRelativeLoopDepth(&loop), 1);
  BasicBlock* ahead = loop.getLoopPreheader();
  const isl::set entered = ahead && scop.contains(ahead) ? scop.getDomainConditions(ahead).reset_tuple_id()
                                                         : isl::set::universe(ending.space());
  return checked(entered.subtract(ending).params());
}

void make_harmless(BinaryOperator& division) {
  IRBuilder<> builder(&division);
  Type* type = division.getType();
  Value* divisor = builder.CreateFreeze(division.getOperand(1));
  Value* traps = builder.CreateIsNull(divisor);
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    division.setOperand(0, builder.CreateFreeze(division.getOperand(0)));
    Value* least = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(traps,
                             builder.CreateAnd(builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type)),
                                               builder.CreateICmpEQ(division.getOperand(0), least)));
  }
  division.setOperand(1, builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
}

/// A statement is a reduction only if it updates the alarm once, so its checks first gather in a local.
void update_once(Statement& statement, unsigned alarm) {
  Function& function = *statement.function;
  IRBuilder<> builder(&function.front(), function.front().begin());
  Value* local = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), local);
  Value* read = nullptr;
  Value* write = nullptr;
  Value* mask = nullptr;
  for (auto [operand, argument] : zip_equal(statement.operands, function.args())) {
    const bool is_mask = operand.kind == Operand::Kind::mask;
    if ((!is_mask && operand.kind != Operand::Kind::address) ||
        statement.accesses[operand.index].array != alarm)
      continue;
    Access& access = statement.accesses[operand.index];
    access.certain = true;
    (is_mask ? mask : access.writes ? write : read) = &argument;
    if (is_mask)
      cast<Instruction>(argument.user_back())->eraseFromParent();
    else
      argument.replaceAllUsesWith(local);
  }
  builder.SetInsertPoint(find_if(function, [](const BasicBlock& block) {
                           return isa<ReturnInst>(block.back());
                         })->getTerminator());
  Value* failed = builder.CreateLoad(builder.getInt32Ty(), local);
  builder.CreateStore(builder.CreateOr(builder.CreateLoad(builder.getInt32Ty(), read), failed), write);
  builder.CreateAlignedStore(builder.getInt8(0xff), mask, Align(1));
  run_passes(&function, "sroa,instsimplify");
}

} // namespace

isl::set failing_parameters(polly::Scop& scop, const Conditions& conditions) {
  isl::set failing = isl::set::empty(scop.getParamSpace());
  for (const Clause& clause : conditions.affine) {
    isl::set iterations = scop.getDomainConditions(clause.block);
    if (iterations.is_null()) // The block never runs.
      continue;
    iterations = iterations.reset_tuple_id();
    for (const Comparison& comparison : clause.any_of)
      iterations = iterations.intersect(may_fail(scop, clause.block, comparison));
    failing = checked(failing.unite(iterations.params()).coalesce());
  }
  auto has_check = [](const BasicBlock* block) { return any_of(*block, is_check); };
  if (!conditions.affine.empty() || any_of(scop.blocks(), has_check))
    for (const Loop* loop : scop.getLI()->getLoopsInPreorder())
      if (scop.contains(loop))
        failing = checked(failing.unite(endless(scop, *loop)).coalesce());
  return failing;
}

void lift_conditions(Lifter& lifter, const Conditions& conditions, const isl::set& failing) {
  for (const Claim& claim : conditions.fixed)
    lifter.nest.vetoes.push_back(lifter.binder.input(lifter.binder.differs(claim.value, claim.expected)));
  if (holds(failing.is_empty()))
    return;
  isl::set excluded = lifter.adopt(failing);
  if (holds(lifter.nest.context.is_subset(excluded)))
    throw Decline("check", "a bounds check or an assertion in the nest always fails, or an index is negative",
                  "keep each subscript between zero and its array's length");
  exclude(lifter.nest, excluded);
}

void prepare_alarm(Nest& nest, bool loops_end) {
  const unsigned alarm = find_if(nest.arrays, std::mem_fn(&Array::alarm)) - nest.arrays.begin();
  if (alarm == nest.arrays.size())
    return;
  if (nest.roams || !loops_end)
    throw Decline("check",
                  "the nest checks its data, and also has a subscript or an inner loop that depends on data",
                  "move the check out of the nest");
  for (Function& function : *nest.code)
    for (Instruction& instruction : make_early_inc_range(instructions(function)))
      if (instruction.isIntDivRem() && !isSafeToSpeculativelyExecute(&instruction))
        make_harmless(cast<BinaryOperator>(instruction));
  for (Statement& statement : nest.statements) {
    if (any_of(statement.accesses, [&](const Access& access) { return access.array == alarm; }))
      update_once(statement, alarm);
  }
}

} // namespace perch::compiler
