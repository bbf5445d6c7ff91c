// Statements that are shaped like a matrix product, whatever they compute.
//
// Over three axes, row, column and depth, such a statement updates elements that depend on the row and the
// column alone. Whatever else it reads lacks one of those two. So part of its work can be done once for each
// row and depth, and part once for each column and depth, and only the rest needs a vector kernel.
#pragma once

#include "daemon/compiler/cpu/scope.h"

namespace perch::compiler::cpu {

/// Which of the two axes a value of the statement's function depends on.
enum class Side { constant, row, column, both };

struct Product {
  unsigned unit = 0;
  unsigned row = 0; // Axes. Vectors run along `column`.
  unsigned column = 0;
  unsigned depth = 0;

  std::map<const llvm::Value*, Side> sides;
  std::vector<llvm::Value*> row_values; // What the kernel takes from each side. Panels hold these.
  std::vector<llvm::Value*> column_values;
  std::vector<llvm::Value*> constants;

  std::vector<unsigned> cells;          // An access for each element that the kernel keeps in registers.
  std::map<unsigned, unsigned> cell_of; // By access.

  unsigned lanes = 1;   // Of a vector.
  unsigned rows = 1;    // Of a register tile.
  unsigned columns = 1; // Likewise. A multiple of `lanes`.
  long depth_block = 1; // A panel of columns, this deep, stays in the first cache.
  long row_block = 1;   // This many rows of that depth stay in the second.
  long column_block = 1;
};

/// Looks at the part's accesses and instructions only, not at its dependences or bounds.
std::optional<Product> product_shape(const Scope& scope, const Part& part);

/// True if the scope is one convex piece of the product and nothing more, and only its depth must stay in
/// order.
bool is_plain_product(const Scope& scope, const Product& product);

/// The part's instances as { [row, column, depth] }.
isl::set product_domain(const Part& part, const Product& product);

/// The bytes of one value of each.
long bytes_of(llvm::ArrayRef<llvm::Value*> values);

} // namespace perch::compiler::cpu
