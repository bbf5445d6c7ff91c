#pragma once

#include "daemon/compiler/emit/opencl/coalesce.h"
#include "daemon/compiler/emit/opencl/tree.h"

#include <llvm/ADT/MapVector.h>

namespace llvm {
class BasicBlock;
class Value;
} // namespace llvm

namespace perch::compiler::opencl {

/// What the kernel's parameters and its local memory are called.
using Names = llvm::DenseMap<const llvm::Value*, std::string>;

/// Turns instructions into statements. A short value with one use, in its own block, is written where it is
/// used. Every other gets a variable. A block must come after those that dominate it.
class Values {
public:
  Values(const llvm::Function& kernel, const llvm::DominatorTree& dominators, const Names& names);

  /// All but the terminator. Its condition and its edges must be asked for before the next block.
  void add_block(const llvm::BasicBlock& block, Nodes& out);

  Term use(llvm::Value* value);

  /// Sets the variables of the phis in `to`, as if all at once.
  Nodes edge(const llvm::BasicBlock& from, const llvm::BasicBlock& to);

  /// Empty if the block has none.
  std::string counter_of(const llvm::BasicBlock& header);

  const llvm::StringMap<CType>& variables() const { return variables_; }

private:
  struct Held {
    Term term;
    bool reads_memory = false;
  };

  Term new_variable(CType type, char letter = 0);
  Term variable_for(const llvm::Instruction& value, CType natural);
  void add(const llvm::Instruction& instruction, Nodes& out);
  void settle(llvm::function_ref<bool(const Held&)> endangered, Nodes& out);

  const llvm::DataLayout& layout_;
  const Names& names_;
  Leaders leaders_;
  llvm::DenseMap<const llvm::Value*, Term> homes_;
  llvm::MapVector<const llvm::Value*, Held> held_; // Those that wait for their one use.
  bool used_memory_ = false;                       // One of the present instruction's operands reads it.
  llvm::StringMap<CType> variables_;
  llvm::DenseMap<char, unsigned> numbers_;
};

/// The body of a lowered kernel, indented.
std::string body_of(llvm::Function& kernel, const Names& names);

} // namespace perch::compiler::opencl
