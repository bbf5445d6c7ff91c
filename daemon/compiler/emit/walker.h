#pragma once

#include "daemon/compiler/emit/expressions.h"

namespace perch::compiler {

/// Emits one instance: {3, [c0, c1 + 1]} for the leaf S3(c0, c1 + 1).
using Leaf = llvm::function_ref<void(unsigned number, llvm::ArrayRef<Integer> coordinates)>;

/// Emits an isl AST as sequential code. The back ends differ in their leaves.
void walk(const isl::ast_node& node, Expressions& expressions, Leaf leaf);

/// Emits `for (i = first; i <= last; i += step) body(i)`.
void emit_loop(llvm::IRBuilder<>& builder, llvm::Value* first, llvm::Value* last, llvm::Value* step,
               llvm::function_ref<void(llvm::Value*)> body);

void emit_if(llvm::IRBuilder<>& builder, llvm::Value* condition, llvm::function_ref<void()> then,
             llvm::function_ref<void()> otherwise = {});

} // namespace perch::compiler
