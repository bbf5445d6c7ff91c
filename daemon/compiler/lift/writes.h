// What the IR alone says about a read and a region's stores. Types say nothing: too many programs break those
// rules, and get away with it.
#pragma once

#include <llvm/ADT/SmallVector.h>

namespace llvm {
class Value;
} // namespace llvm

namespace polly {
class Scop;
} // namespace polly

namespace perch::compiler {

/// True if the pointer is into a constant, or into another variable, allocation or restrict argument than any
/// store is.
bool is_surely_unwritten(polly::Scop& scop, const llvm::Value& pointer);

/// True if a store seems to go to the same array. This is a guess, to spare calls a guard that would fail.
bool seems_written(polly::Scop& scop, llvm::Value& pointer);

} // namespace perch::compiler
