#pragma once

#include <llvm/IR/IRBuilder.h>

#include <memory>
#include <vector>

namespace perch::compiler {

/// A void function whose parameters are discovered while its body is written.
class OpenFunction {
public:
  OpenFunction(llvm::Module& module, const llvm::Twine& name);
  OpenFunction(const OpenFunction&) = delete;
  OpenFunction& operator=(const OpenFunction&) = delete;
  ~OpenFunction();

  /// Starts at the end of the entry block.
  llvm::IRBuilder<>& builder() { return builder_; }

  llvm::Value* add_parameter(llvm::Type* type);

  /// Returns from the builder's block, and gives the function its final type.
  llvm::Function* finish();

private:
  llvm::Function* draft_;
  llvm::IRBuilder<> builder_;
  std::vector<std::unique_ptr<llvm::Argument>> parameters_;
};

/// A block at the end of the builder's function.
llvm::BasicBlock* new_block(llvm::IRBuilderBase& builder, const llvm::Twine& name);

/// Stack space, allocated in the entry block of the builder's function.
llvm::Value* new_local(llvm::IRBuilderBase& builder, llvm::Type* type, unsigned elements = 1);

/// Converts to and from an input word. `fits_word` tells which types can be.
bool fits_word(const llvm::Type* type);
llvm::Value* to_word(llvm::IRBuilderBase& builder, llvm::Value* value);
llvm::Value* from_word(llvm::IRBuilderBase& builder, llvm::Value* word, llvm::Type* type);

/// The address of words[index].
llvm::Value* word_at(llvm::IRBuilderBase& builder, llvm::Value* words, std::uint64_t index);

} // namespace perch::compiler
