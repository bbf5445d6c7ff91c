// Recognises `element = element op value` in a statement's function.
#pragma once

#include "daemon/compiler/nest/nest.h"
#include "proto/request.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

namespace perch::compiler {

/// The instructions on the way from the load of an element to its store.
struct Chain {
  /// A select that is `condition ? intrinsic(running, other) : running`. The condition may be null, for true.
  struct Extreme {
    llvm::SelectInst* select;
    llvm::Intrinsic::ID intrinsic;
    llvm::Value* running;
    llvm::Value* other;
    llvm::Value* condition;
  };

  Update::Operator op = Update::Operator::add;
  llvm::SmallSetVector<llvm::Instruction*, 8> steps;
  std::vector<Extreme> extremes;
};

/// Nothing unless every path applies the same operator or none, that operator may be reordered, and no value
/// on the way has another use.
std::optional<Chain> find_chain(llvm::LoadInst& load, llvm::StoreInst& store, const CompileOptions& options);

/// Makes the chain right for a partial result, and tells LLVM that it may reorder it too.
void loosen(const Chain& chain);

} // namespace perch::compiler
