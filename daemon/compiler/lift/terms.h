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

/// Part of an address that is computed in fewer than 64 bits, and may wrap. The terms are right if it does
/// not.
struct NarrowIndex {
  unsigned access = 0;
  std::vector<Term> terms; // Of the index itself, so Term::bytes is a plain factor.
  unsigned bits = 0;
  bool is_signed = false;
};

struct Addresses {
  std::vector<const llvm::SCEV*> sizes; // Whatever multiplies a value that varies.
  std::vector<std::vector<Term>> terms; // For each access, its offset from the base pointer.
  std::vector<NarrowIndex> narrow;
  std::vector<const llvm::SCEV*> unsigned_sizes; // Taken to be the same as when their sign is extended.
};

Addresses multiply_out(polly::Scop& scop, llvm::ArrayRef<polly::MemoryAccess*> accesses);

} // namespace perch::compiler
