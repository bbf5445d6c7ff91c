// What a polyhedral model can express, judged before Polly looks. A wrong guess here loses a nest, and never
// an answer.
#pragma once

namespace llvm {
class Instruction;
class Loop;
class ScalarEvolution;
class SCEV;
} // namespace llvm

namespace perch::compiler {

/// True if the value stays the same while the loop runs, provided that nothing overwrites what it loads.
bool is_fixed_in(const llvm::SCEV* value, const llvm::Loop& loop, llvm::ScalarEvolution& evolution);

/// True for a sum of counters times sizes.
bool is_affine_address(const llvm::SCEV* address, const llvm::Loop& loop, llvm::ScalarEvolution& evolution);

/// An instruction of the loop's that the value depends on, and that no counter explains. It may be null.
llvm::Instruction* data_in(const llvm::SCEV* value, const llvm::Loop& loop, llvm::ScalarEvolution& evolution);

/// The first of the loop's exits that is not an affine test of the counters of `around`, or null.
llvm::Instruction* irregular_exit(const llvm::Loop& loop, const llvm::Loop& around,
                                  llvm::ScalarEvolution& evolution);

/// True if the loop has one way on, and no irregular exit.
bool is_counted(const llvm::Loop& loop, const llvm::Loop& around, llvm::ScalarEvolution& evolution);

/// True for what no nest can hold: a call with effects, an atomic or volatile access, or a stack allocation.
bool is_unsuitable(const llvm::Instruction& instruction);

} // namespace perch::compiler
