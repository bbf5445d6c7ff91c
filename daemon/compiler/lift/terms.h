// Addresses as polynomials in an array's run-time sizes.
#pragma once

#include <polly/ScopInfo.h>

namespace perch::compiler {

/// A product of sizes, as sorted indices into Addresses::sizes.
using Sizes = llvm::SmallVector<unsigned, 4>;

/// bytes * sizes * value
struct Term {
  long bytes = 1;
  Sizes sizes;
  const llvm::SCEV* value = nullptr;
  bool operator==(const Term&) const = default;
};

struct Addresses {
  std::vector<const llvm::SCEV*> sizes; // Whatever multiplies a value that varies.
  std::vector<std::vector<Term>> terms; // For each access, its offset from the base pointer.
};

Addresses multiply_out(polly::Scop& scop, llvm::ArrayRef<polly::MemoryAccess*> accesses);

} // namespace perch::compiler
