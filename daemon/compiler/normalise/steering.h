// The values that say where a function's loops read and write, and when they start and end.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVector.h>

namespace llvm {
class Function;
class Instruction;
class LoopInfo;
} // namespace llvm

namespace perch::compiler {

llvm::SmallVector<llvm::Instruction*> instructions_in_loops(llvm::Function& function);

/// The instructions in loops that an address or a loop's test is computed from.
llvm::SetVector<llvm::Instruction*> steering_instructions(llvm::Function& function,
                                                          const llvm::LoopInfo& loops);

} // namespace perch::compiler
