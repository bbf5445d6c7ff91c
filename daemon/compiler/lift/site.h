// Where a nest came from: all that is needed to call its replacement, and to speak of it in source terms.
#pragma once

#include "daemon/compiler/remarks.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <variant>

namespace perch::compiler {

/// Stack space through which a value enters or leaves the nest.
struct Slot {
  llvm::Type* type = nullptr;
  llvm::PHINode* initial = nullptr;    // A phi of the entry block: the slot starts as its value from outside.
  llvm::Instruction* result = nullptr; // A value that is used after the region, or a phi of the exit block.
};

/// An argument of the region: a value, how many iterations an enclosing loop has finished, or a slot's index.
using SiteArgument = std::variant<llvm::Value*, const llvm::Loop*, unsigned>;

struct Site {
  llvm::BasicBlock* entry = nullptr;
  llvm::BasicBlock* exit = nullptr; // The first block after it.
  llvm::SetVector<llvm::BasicBlock*> blocks;
  std::vector<Slot> slots;
  std::vector<SiteArgument> arguments;

  /// `bind(peek, inputs, arguments...)` computes the nest's inputs. Its only effect is on those and on slots.
  std::unique_ptr<llvm::Module> code;
  llvm::Function* bind = nullptr;

  std::vector<std::optional<LoopTag>> loops; // Parallels the nest's loop numbers.
  std::vector<std::string> array_names;      // Likewise.
  std::vector<std::string> parameter_names;
  std::vector<SourceLocation> statement_locations;
  std::vector<LoopTag> inner_loops; // Those that lie inside a statement.
  std::string roaming;              // With Nest::roams: one such read.
};

} // namespace perch::compiler
