// LLVM's pass manager, kept behind a small header because it is slow to compile.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <memory>
#include <string>

namespace llvm {
class Function;
class Module;
class TargetMachine;
class Triple;
} // namespace llvm

namespace perch::compiler {

std::unique_ptr<llvm::TargetMachine> target_machine(const llvm::Triple& triple, llvm::StringRef cpu,
                                                    llvm::StringRef features = {});

/// Runs a pipeline in the syntax of `opt -passes` on each function.
void run_passes(llvm::ArrayRef<llvm::Function*> functions, llvm::StringRef pipeline);

/// Runs -O3.
void optimise(llvm::Module& module, llvm::TargetMachine& machine);

enum class CodeFormat { assembly, object };
std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, CodeFormat format);

/// Declines the nest if the verifier rejects code that was generated for it.
void verify_generated(const llvm::Module& module);

std::string text(const llvm::Module& module);

} // namespace perch::compiler
