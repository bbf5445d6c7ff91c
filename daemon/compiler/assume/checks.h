// While the compiler looks for nests, each side exit is one instruction, a *check*:
//
//   call void @perch.check(i1 %passes, ptr @tail, values...)   is   if (!passes) return tail(values...)
//
// The loop then has one exit and a straight body, and no pass can make the function mean anything else,
// since the call reads all memory and may not return. A region must settle each check that it holds.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <vector>

namespace llvm {
class BasicBlock;
class CallInst;
class Function;
class IRBuilderBase;
class Value;
} // namespace llvm

namespace perch::compiler {

bool is_check(const llvm::Value& value);

/// The condition on which the code goes on.
llvm::Value* condition_of(const llvm::CallInst& check);

/// Turns the function's side exits into checks, and `restore_side_exits` turns them back.
void gather_checks(llvm::Function& function);
void restore_side_exits(llvm::Function& function);

/// A check with no tail. It asks something of any region around it, and nothing of the original.
llvm::CallInst* add_check(llvm::IRBuilderBase& builder, llvm::Value* passes);

/// Makes each side exit of a region's original release the call that `outcome` holds, if any.
void abandon_at_side_exits(llvm::ArrayRef<llvm::BasicBlock*> original, llvm::Value* outcome);

/// What that has added to a check with no tail.
std::vector<llvm::Value*> outcomes_at(const llvm::CallInst& check);

} // namespace perch::compiler
