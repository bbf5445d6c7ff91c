#include "daemon/compiler/normalise/counters.h"

#include "daemon/compiler/assume/speculation.h"
#include "daemon/compiler/nest/loop_analyses.h"
#include "daemon/compiler/normalise/steering.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned deepest_size = 8;
constexpr unsigned most_offsets = 32; // Each takes fresh analyses.

bool is_pure(const Instruction& operation) {
  return !isa<PHINode>(operation) && !operation.mayReadOrWriteMemory() &&
         (operation.isIntDivRem() || isSafeToSpeculativelyExecute(&operation));
}

bool can_hoist(const Value* value, const Loop& loop, unsigned depth = 0) {
  const auto* operation = dyn_cast<Instruction>(value);
  if (!operation || !loop.contains(operation))
    return true;
  return depth < deepest_size && is_pure(*operation) &&
         all_of(operation->operands(), [&](const Value* part) { return can_hoist(part, loop, depth + 1); });
}

/// The loop may never have reached the division, so it divides by 1 where it would trap.
void disarm(Instruction& division) {
  IRBuilder<> builder(&division);
  Type* type = division.getType();
  Value* dividend = builder.CreateFreeze(division.getOperand(0));
  Value* divisor = builder.CreateFreeze(division.getOperand(1));
  Value* traps = builder.CreateIsNull(divisor);
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    Value* least = builder.CreateICmpEQ(
        dividend, ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits())));
    Value* negates = builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
    traps = builder.CreateOr(traps, builder.CreateAnd(least, negates));
  }
  division.setOperand(0, dividend);
  division.setOperand(1, builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
}

/// Moves a computation up to its operands. Just ahead of its loop would not do: a region reaches further
/// back.
void hoist(Value* value, const LoopAnalyses& analyses, unsigned depth = 0) {
  auto* operation = dyn_cast<Instruction>(value);
  if (!operation || !is_pure(*operation) || depth > deepest_size + 2)
    return;
  for (Value* operand : to_vector_of<Value*>(operation->operands()))
    hoist(operand, analyses, depth + 1);
  BasicBlock* home = operation->getParent();
  for (const DomTreeNode* node = analyses.dominators.getNode(home)->getIDom(); node; node = node->getIDom()) {
    BasicBlock* block = node->getBlock();
    if (!all_of(operation->operands(), [&](const Value* part) {
          return analyses.dominators.dominates(part, block->getTerminator());
        }))
      break;
    if (const Loop* loop = analyses.loops.getLoopFor(block); !loop || loop->contains(home))
      home = block;
  }
  if (home == operation->getParent())
    return;
  operation->moveBefore(home->getTerminator()->getIterator());
  operation->dropUBImplyingAttrsAndMetadata();
  if (operation->isIntDivRem() && !isSafeToSpeculativelyExecute(operation))
    disarm(*operation);
}

bool is_division_by_constant(const Instruction& instruction) {
  return instruction.isIntDivRem() && isa<ConstantInt>(instruction.getOperand(1));
}

/// Scalar evolution takes the result for a value that it knows nothing of.
bool is_opaque(Instruction& instruction, ScalarEvolution& evolution) {
  return instruction.getType()->isIntegerTy() && !instruction.getType()->isIntegerTy(1) &&
         !is_division_by_constant(instruction) && isa<SCEVUnknown>(evolution.getSCEV(&instruction));
}

/// For a loop that goes on while `(i += step) < bound`, or `<=`.
void count_strides(Loop& loop, const LoopAnalyses& analyses) {
  ICmpInst* test = loop.getLoopPreheader() ? loop.getLatchCmpInst() : nullptr;
  auto* next = test ? dyn_cast<BinaryOperator>(test->getOperand(0)) : nullptr;
  PHINode* counter = nullptr;
  Value* start = nullptr;
  Value* step = nullptr;
  if (!next || next->getOpcode() != Instruction::Add || !matchSimpleRecurrence(next, counter, start, step) ||
      counter->getParent() != loop.getHeader() ||
      counter->getIncomingValueForBlock(loop.getLoopLatch()) != next || isa<Constant>(step))
    return;
  auto* latch = cast<BranchInst>(loop.getLoopLatch()->getTerminator());
  Value* bound = test->getOperand(1);
  if (latch->getSuccessor(0) != loop.getHeader() || !can_hoist(step, loop) || !can_hoist(bound, loop) ||
      !(ICmpInst::isLT(test->getPredicate()) || ICmpInst::isLE(test->getPredicate())) ||
      (test->isSigned() && !next->hasNoSignedWrap()))
    return;

  IRBuilder<> builder(latch);
  Value* zero = Constant::getNullValue(step->getType());
  Value* one = ConstantInt::get(step->getType(), 1);
  // Negative unless the step is positive, and too small to make an unsigned counter wrap.
  Value* doubt = builder.CreateOr(step, builder.CreateSub(step, one));
  if (test->isUnsigned())
    doubt = builder.CreateOr({doubt, start, bound});
  Value* room = builder.CreateSub(builder.CreateSub(bound, start), test->isStrictPredicate() ? one : zero);
  Value* repeats = builder.CreateUDiv(room, builder.CreateBinaryIntrinsic(Intrinsic::umax, step, one));
  repeats = builder.CreateSelect(builder.CreateICmp(test->getPredicate(), start, bound), repeats, zero);
  doubt = builder.CreateFreeze(doubt);
  repeats = builder.CreateFreeze(repeats);
  hoist(doubt, analyses);
  hoist(repeats, analyses);

  PHINode* done = PHINode::Create(step->getType(), 2, "", loop.getHeader()->begin());
  done->addIncoming(zero, loop.getLoopPreheader());
  done->addIncoming(builder.CreateAdd(done, one), loop.getLoopLatch());
  Value* left = builder.CreateSub(repeats, done);
  latch->setCondition(builder.CreateIsNotNull(
      unless_negative(builder, doubt, builder.CreateZExt(test, step->getType()), left)));
}

/// `phi` follows a loop that `test` may skip. It is `before` if so, and otherwise `step` * `trips` more.
struct Advance {
  PHINode* phi;
  BranchInst* test;
  Value* before;
  const SCEV* step;
  const SCEV* trips;
};

std::optional<Advance> advance_of(PHINode& phi, LoopAnalyses& analyses) {
  ScalarEvolution& evolution = analyses.evolution;
  BasicBlock* merge = phi.getParent();
  const Loop& around = *analyses.loops.getLoopFor(merge);
  if (phi.getNumIncomingValues() != 2 || merge == around.getHeader() || !evolution.isSCEVable(phi.getType()))
    return std::nullopt;
  BasicBlock* ahead = analyses.dominators.getNode(merge)->getIDom()->getBlock();
  auto* test = dyn_cast<BranchInst>(ahead->getTerminator());
  int skipping = phi.getBasicBlockIndex(ahead);
  if (!test || !test->isConditional() || skipping < 0 || analyses.loops.getLoopFor(ahead) != &around ||
      !around.getLoopPreheader() || !can_hoist(test->getCondition(), around))
    return std::nullopt;

  Value* before = phi.getIncomingValue(skipping);
  const auto* walk = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(phi.getIncomingValue(1 - skipping)));
  if (around.isLoopInvariant(before) || !walk || !walk->isAffine() ||
      walk->getLoop()->getParentLoop() != &around ||
      !analyses.dominators.dominates(ahead, walk->getLoop()->getHeader()))
    return std::nullopt;
  const SCEV* step = walk->getOperand(1);
  const SCEV* repeats = evolution.getBackedgeTakenCount(walk->getLoop());
  if (evolution.getMinusSCEV(walk->getStart(), evolution.getSCEV(before)) != step ||
      isa<SCEVCouldNotCompute>(repeats) || !evolution.isLoopInvariant(repeats, &around) ||
      !evolution.isLoopInvariant(step, &around))
    return std::nullopt;
  return Advance{&phi, test, before, step,
                 evolution.getAddExpr(evolution.getTruncateOrZeroExtend(repeats, step->getType()),
                                      evolution.getOne(step->getType()))};
}

bool replace(const Advance& advance, LoopAnalyses& analyses) {
  BasicBlock* merge = advance.phi->getParent();
  Instruction* ahead = analyses.loops.getLoopFor(merge)->getLoopPreheader()->getTerminator();
  SCEVExpander expander(analyses.evolution, "step", /*PreserveLCSSA=*/false);
  if (!expander.isSafeToExpandAt(advance.step, ahead) || !expander.isSafeToExpandAt(advance.trips, ahead))
    return false;
  Value* step = expander.expandCodeFor(advance.step, nullptr, ahead);
  Value* trips = expander.expandCodeFor(advance.trips, nullptr, ahead);

  hoist(advance.test->getCondition(), analyses);
  IRBuilder<> builder(merge, merge->getFirstInsertionPt());
  Value* zero = Constant::getNullValue(trips->getType());
  bool skips = advance.test->getSuccessor(0) == merge;
  trips = builder.CreateFreeze(
      builder.CreateSelect(advance.test->getCondition(), skips ? zero : trips, skips ? trips : zero));
  Value* distance = builder.CreateMul(step, trips);
  advance.phi->replaceAllUsesWith(advance.phi->getType()->isPointerTy()
                                      ? builder.CreatePtrAdd(advance.before, distance)
                                      : builder.CreateAdd(advance.before, distance));
  hoist(distance, analyses);
  return true;
}

bool step_one_offset(Function& function) {
  LoopAnalyses analyses(function);
  return any_of(steering_instructions(function, analyses.loops), [&](Instruction* instruction) {
    auto* phi = dyn_cast<PHINode>(instruction);
    std::optional<Advance> advance = phi ? advance_of(*phi, analyses) : std::nullopt;
    return advance && replace(*advance, analyses);
  });
}

} // namespace

void hoist_sizes(Function& function) {
  LoopAnalyses analyses(function);
  for (Instruction* instruction : steering_instructions(function, analyses.loops))
    if (const Loop* loop = analyses.loops.getLoopFor(instruction->getParent());
        loop && can_hoist(instruction, *loop->getOutermostLoop()) &&
        is_opaque(*instruction, analyses.evolution))
      hoist(instruction, analyses);
}

void divide_for_shifts(Function& function) {
  constexpr unsigned widest_exact_remainder = 7; // Polly assumes that a wider one never wraps.
  LoopAnalyses analyses(function);
  for (Instruction* shift : steering_instructions(function, analyses.loops)) {
    Value* value = nullptr;
    std::uint64_t bits = 0;
    if (!shift->getType()->isIntegerTy() || !match(shift, m_AShr(m_Value(value), m_ConstantInt(bits))) ||
        bits + 1 >= shift->getType()->getIntegerBitWidth() || !is_opaque(*shift, analyses.evolution))
      continue;
    IRBuilder<> builder(shift);
    Constant* divisor = builder.getInt(APInt::getOneBitSet(shift->getType()->getIntegerBitWidth(), bits));
    if (analyses.evolution.isKnownNonNegative(analyses.evolution.getSCEV(value)))
      shift->replaceAllUsesWith(builder.CreateLShr(value, bits));
    else if (shift->isExact())
      shift->replaceAllUsesWith(builder.CreateExactSDiv(value, divisor));
    else if (bits <= widest_exact_remainder)
      shift->replaceAllUsesWith(
          builder.CreateSDiv(builder.CreateSub(value, builder.CreateURem(value, divisor)), divisor));
  }
}

void count_strides(Function& function) {
  LoopAnalyses analyses(function);
  for (Loop* loop : analyses.loops.getLoopsInPreorder())
    count_strides(*loop, analyses);
}

void sign_extremes(Function& function) {
  LoopAnalyses analyses(function);
  SmallVector<MinMaxIntrinsic*> found;
  for (Instruction* instruction : instructions_in_loops(function))
    if (auto* extreme = dyn_cast<MinMaxIntrinsic>(instruction);
        extreme && !extreme->isSigned() && extreme->getType()->isIntegerTy() &&
        extreme->getType()->getIntegerBitWidth() >= 32 &&
        SCEVExprContains(analyses.evolution.getSCEV(extreme), IsaPred<SCEVAddRecExpr>))
      found.push_back(extreme);
  SetVector<Instruction*> steering = steering_instructions(function, analyses.loops);
  for (MinMaxIntrinsic* extreme : found) {
    if (!steering.contains(extreme))
      continue;
    IRBuilder<> builder(extreme);
    auto with = [&](Intrinsic::ID id) {
      return builder.CreateBinaryIntrinsic(id, extreme->getLHS(), extreme->getRHS());
    };
    Value* least = with(Intrinsic::smin);
    Value* usual = extreme->getIntrinsicID() == Intrinsic::umin ? least : with(Intrinsic::smax);
    extreme->replaceAllUsesWith(unless_negative(builder, least, with(extreme->getIntrinsicID()), usual));
  }
}

void step_running_offsets(Function& function) {
  for (unsigned done = 0; done < most_offsets && step_one_offset(function); ++done) {
  }
}

} // namespace perch::compiler
