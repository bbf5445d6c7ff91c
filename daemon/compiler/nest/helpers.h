// A *helper* is a function of Nest::code that one statement calls, for what the model leaves out: a loop
// whose trip count depends on data, or a read whose address does. It writes no memory.
//
// A helper reads the nest's windows, or memory that is known to be apart from all that the nest writes, or
// memory that it first *probes*. A probe does nothing, except in the CPU's trial (cpu/trial.h).
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace perch::compiler {

/// Null unless the instruction calls a helper.
llvm::Function* helper_of(const llvm::Instruction& instruction);

/// Copies a function and its helpers, without their names. The copy has `more` parameters at the end.
llvm::Function* copy_into(llvm::Module& module, const llvm::Function& original, const llvm::Twine& name,
                          llvm::ArrayRef<llvm::Type*> more, llvm::ValueToValueMapTy& copies);

/// Some memory, as two i64 values.
struct Bytes {
  llvm::Value* first = nullptr;
  llvm::Value* count = nullptr; // From 1 to 2^62.
};

struct Probe {
  llvm::CallInst* call = nullptr;
  Bytes read;
  Bytes ever;         // Around all that it reads while the nest runs. It may be far larger.
  bool urgent = true; // The trial goes on to use what is read.
};

Bytes all_memory(llvm::IRBuilderBase& builder);
void add_probe(llvm::IRBuilderBase& builder, Bytes read, Bytes ever);
std::vector<Probe> probes_in(llvm::Function& function);
void relax(const Probe& probe);

} // namespace perch::compiler
