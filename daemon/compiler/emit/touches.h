// A host may keep memory on a device, and then its own copy is stale. So a replacement's ordinary code, the
// original nests included, asks the runtime before it touches memory. While nothing is kept, that costs a
// load and a branch.
#pragma once

#include <llvm/ADT/ArrayRef.h>

namespace llvm {
class BasicBlock;
class Function;
} // namespace llvm

namespace perch::compiler {

/// Marks the blocks of one region's original nest, before the region is spliced in ahead of it.
void mark_original(llvm::ArrayRef<llvm::BasicBlock*> blocks);

/// Adds the calls of abi::Runtime::touch, once the function has all its regions.
void announce_touches(llvm::Function& function);

} // namespace perch::compiler
