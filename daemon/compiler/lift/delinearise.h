// Finds an array's run-time row sizes in its index arithmetic: a[i * m + j] is a[i][j], with rows of m.
//
// Polly does this too, from scalar evolutions alone. It misses sizes that have been factored, takes m for the
// row of a[i * (m - 2) + j], and takes the offset in a[start + i * m + j] for a column.
#pragma once

#include "daemon/compiler/nest/polyhedra.h"

#include <llvm/ADT/DenseMap.h>

namespace llvm {
class Instruction;
class SCEV;
} // namespace llvm

namespace polly {
class Scop;
class ScopArrayInfo;
} // namespace polly

namespace perch::compiler {

/// Over Polly's parameters and statements.
struct Delinearised {
  struct Shape {
    std::vector<isl::pw_aff> rows;
    const llvm::SCEV* origin = nullptr;     // The address of subscript zero.
    std::vector<const llvm::SCEV*> strides; // In bytes, for an array that has these in the place of rows.
    unsigned element_size = 0;              // Only with strides.
  };
  /// An index that must fit its type: the sum of each dimension of `multiples` times that one's sizes.
  struct Range {
    isl::set multiples;
    std::vector<llvm::SmallVector<const llvm::SCEV*, 2>> sizes;
    unsigned bits = 0;
    bool is_signed = false;
  };
  llvm::DenseMap<const polly::ScopArrayInfo*, Shape> shapes;
  std::vector<Shape> views; // Those with strides. One base pointer may have several.
  llvm::DenseMap<const llvm::Instruction*, unsigned> view_of;
  std::vector<Range> ranges;
  /// Polly takes each load of a base pointer for an array of its own if their elements' types differ.
  llvm::DenseMap<const polly::ScopArrayInfo*, const polly::ScopArrayInfo*> same;
  llvm::DenseMap<const llvm::Instruction*, isl::map> elements; // The first that each access touches.
  std::vector<isl::set> wrapping;                              // Parameters for which a subscript wraps.
};

/// Covers the arrays whose flat subscripts are not affine, or declines. It may add parameters.
Delinearised delinearise(polly::Scop& scop);

} // namespace perch::compiler
