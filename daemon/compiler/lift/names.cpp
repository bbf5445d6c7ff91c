#include "daemon/compiler/lift/names.h"

#include "support/text.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugProgramInstruction.h>

using namespace llvm;

namespace perch::compiler {

std::string source_name(Value& value) {
  SmallVector<DbgVariableRecord*> records;
  if (!isa<Constant>(value))
    findDbgUsers(&value, records);
  if (!records.empty())
    return one_line(records.back()->getVariable()->getName());
  if (value.hasName())
    return one_line(demangle(value.getName()));
  if (const auto* argument = dyn_cast<Argument>(&value))
    return "argument " + std::to_string(argument->getArgNo() + 1);
  if (isa<AllocaInst>(value))
    return "a local array";
  return isa<LoadInst>(value) ? "a loaded value" : "a local value";
}

std::string source_name(const SCEV& expression) {
  if (const auto* leaf = dyn_cast<SCEVUnknown>(&expression))
    return source_name(*leaf->getValue());
  if (const auto* conversion = dyn_cast<SCEVCastExpr>(&expression))
    return source_name(*conversion->getOperand());
  return isa<SCEVAddRecExpr>(expression) ? "an enclosing loop's counter" : "a computed value";
}

} // namespace perch::compiler
