// Affine functions as plain numbers. A tile's size, an address's alignment and the distance between two
// accesses can be read off these, at no cost in isl operations.
#pragma once

#include "daemon/compiler/map/hardware.h"
#include "daemon/compiler/nest/polyhedra.h"

#include <llvm/ADT/ArrayRef.h>

#include <set>

namespace perch::compiler {

/// One number for each variable.
using Numbers = std::vector<long>;

struct Affine {
  Numbers factors;
  long constant = 0;
  auto operator<=>(const Affine&) const = default;

  long at(llvm::ArrayRef<long> values) const;

  /// What all but the constant is a multiple of, when the variables are `multiples` of these. 0 if it is 0.
  long multiple(llvm::ArrayRef<long> multiples) const;

  void add(const Affine& other, long times);
};

/// The variables are p0 to p(parameters - 1), then the function's own. Nothing if it has pieces, divides, or
/// has numbers so large that sums of their products could overflow.
std::optional<Affine> affine_of(const isl::pw_aff& function, unsigned parameters);

/// True for one convex piece without divisions, which affine functions alone describe.
bool is_polyhedron(const isl::set& set);

/// Neighbouring elements that one instruction moves.
struct Run {
  long first = 0;
  unsigned length = 1;
};

/// Covers the offsets, and nothing else, with aligned runs of up to `longest`, a power of two. They count
/// from a place that is a multiple of `multiple`.
std::vector<Run> runs_over(const std::set<long>& offsets, long multiple, unsigned longest);

/// How many elements of this size the widest load takes.
unsigned vector_length(unsigned element_size);

/// Every vector below `sizes`, the last number varying fastest.
std::vector<Numbers> all_below(llvm::ArrayRef<long> sizes);

} // namespace perch::compiler
