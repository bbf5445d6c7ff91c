// The statements' functions, as the CPU runs them.
#pragma once

#include "daemon/compiler/nest/nest.h"
#include "proto/request.h"

#include <llvm/IR/IRBuilder.h>

namespace perch::compiler::cpu {

/// A copy without the masks that only a GPU needs. It assumes no alignment, its loads and stores know their
/// arrays, and its math calls name their vector forms.
llvm::Function* copy_statement(const Statement& statement, const CompileOptions& options,
                               llvm::Module& module);

/// Another such copy, with a pointer as one more parameter.
llvm::Function* copy_with_memo(llvm::Function& copy);

/// Numbers for what is no array of the nest's: all that helpers read, and all memos.
inline constexpr unsigned unwritten_array = 1U << 30;
inline constexpr unsigned memo_array = unwritten_array + 1;

void mark_array(llvm::Instruction& access, unsigned array);

/// The array that a load or store of such a copy touches. The mark survives inlining.
std::optional<unsigned> array_of(const llvm::Instruction& instruction);

/// True if the copy gives what the original does, bit for bit, however it is compiled.
bool is_exact(const Statement& copy);

/// True for an operation that works lane by lane, and is harmless on any values.
bool can_widen(const llvm::Instruction& instruction);

/// The same operation on vectors. `vector_of` supplies the operands.
llvm::Value* widen(llvm::IRBuilderBase& builder, const llvm::Instruction& instruction, unsigned lanes,
                   llvm::function_ref<llvm::Value*(llvm::Value*)> vector_of);

} // namespace perch::compiler::cpu
