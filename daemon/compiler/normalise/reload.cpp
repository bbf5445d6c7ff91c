#include "daemon/compiler/normalise/reload.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned deepest = 8;

/// One value for each edge into a block.
using Arrivals = SmallVector<Value*, 2>;

/// Whether memory still holds what the load gave at the end of `block`.
bool is_fresh(const LoadInst& load, const BasicBlock* block) {
  if (!load.isSimple())
    return false;
  for (; block; block = block->getUniquePredecessor())
    for (const Instruction& instruction : reverse(*block)) {
      if (&instruction == &load)
        return true;
      if (instruction.mayWriteToMemory())
        return false;
    }
  return false;
}

Arrivals operands_of(const Arrivals& values, unsigned operand) {
  return map_to_vector<2>(values,
                          [&](Value* value) { return cast<Instruction>(value)->getOperand(operand); });
}

/// True if each edge has just computed its value in the same way, from memory and from values that they
/// share.
bool can_repeat(const Arrivals& values, const PHINode& phi, const DominatorTree& dominators,
                unsigned depth = 0) {
  if (all_equal(values))
    return dominators.dominates(values.front(), &phi);
  auto* first = dyn_cast<Instruction>(values.front());
  if (!isa_and_present<LoadInst, GetElementPtrInst, BinaryOperator, CastInst>(first) || depth > deepest)
    return false;
  for (auto [value, block] : zip_equal(values, phi.blocks())) {
    auto* own = dyn_cast<Instruction>(value);
    if (!own || !own->isSameOperationAs(first) ||
        (isa<LoadInst>(own) && !is_fresh(*cast<LoadInst>(own), block)))
      return false;
  }
  return all_of(seq(first->getNumOperands()), [&](unsigned operand) {
    return can_repeat(operands_of(values, operand), phi, dominators, depth + 1);
  });
}

Value* repeat(const Arrivals& values, BasicBlock::iterator place) {
  if (all_equal(values))
    return values.front();
  Instruction* copy = cast<Instruction>(values.front())->clone();
  copy->dropUnknownNonDebugMetadata();
  for (Value* value : values)
    copy->andIRFlags(value);
  for (Use& operand : copy->operands())
    operand.set(repeat(operands_of(values, operand.getOperandNo()), place));
  copy->insertBefore(place);
  return copy;
}

} // namespace

void reload_carried_values(Function& function) {
  DominatorTree dominators(function);
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function))
    for (PHINode* phi : to_vector(make_pointer_range(block->phis())))
      if (Arrivals values(phi->incoming_values());
          !block->isEHPad() && can_repeat(values, *phi, dominators)) {
        phi->replaceAllUsesWith(repeat(values, phi->getParent()->getFirstInsertionPt()));
        phi->eraseFromParent();
      }
}

} // namespace perch::compiler
