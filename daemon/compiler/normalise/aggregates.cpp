#include "daemon/compiler/normalise/aggregates.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace perch::compiler {

void unpack_aggregates(Function& function) {
  // Unreachable code may insert a value into itself.
  removeUnreachableBlocks(function);
  SmallVector<WeakTrackingVH> unused;
  for (Instruction& instruction : instructions(function))
    if (auto* field = dyn_cast<ExtractValueInst>(&instruction))
      if (Value* value = FindInsertedValue(field->getAggregateOperand(), field->getIndices())) {
        field->replaceAllUsesWith(value);
        unused.emplace_back(field);
      }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

} // namespace perch::compiler
