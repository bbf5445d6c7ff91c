// A barrier is a call that no candidate can span. Barriers keep what is unsuitable apart from its neighbours.
#pragma once

#include <llvm/ADT/ArrayRef.h>

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
class Loop;
class Module;
} // namespace llvm

namespace perch::compiler {

bool is_barrier(const llvm::Instruction& instruction);
void remove_barriers(llvm::Module& module);

/// Keeps the loop with this header out of every candidate. The loops inside it may still be in one.
void bar_loop(llvm::BasicBlock& header);

/// Puts barriers before and after each loop.
void isolate(llvm::ArrayRef<const llvm::Loop*> loops);

/// Bars the loops that store at addresses that depend on data. Polly would accept them, and their neighbours
/// would be declined along with them.
void bar_scatters(llvm::Function& function);

/// Two loops can share a region only if it can hold the guard between them. So this moves each test that
/// follows something unsuitable into a block of its own, and drops those that only repeat an earlier one.
void free_guards(llvm::Function& function);

} // namespace perch::compiler
