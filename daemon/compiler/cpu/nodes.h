// The steps of planning. Each makes one node, and leaves what is inside it to the next.
#pragma once

#include "daemon/compiler/cpu/plan.h"
#include "daemon/compiler/cpu/rows.h"

namespace perch::compiler::cpu {

using Inside = llvm::function_ref<Node(const Scope&)>;

/// Plans any scope (plan.cpp).
Node plan(const Scope& scope);

/// Keeps a user's order, and only adds threads and vectors (imported.cpp).
Node follow(const Scope& scope, const isl::schedule_node& order);

// Nodes of each kind (nodes.cpp).

Node node_for(Node::Kind kind, const Scope& scope);
Node sequence(const Scope& scope, std::vector<Node> children);
Node loop(const Scope& scope, const Row& row, Inside inside = plan);

struct Tile {
  const Row* row;
  long size;
  bool yields = true; // To a size that the user chose.
};

/// A loop for each tile that is smaller than its row, outermost first. The user's sizes replace the last
/// three.
Node tile(const Scope& scope, llvm::ArrayRef<Tile> tiles, Inside inside = plan);

/// Deals one or two parallel rows to threads, in multiples of their sizes.
Node threads(const Scope& scope, llvm::ArrayRef<Tile> grains, Inside inside);

/// Deals a parallel row to threads, unless a loop around it does so or there is too little to do.
Node share(const Scope& scope, const Row& row, Inside inside = plan);

/// Likewise for those of a product's row and column that `rows` has as parallel ones.
Node share_product(const Scope& scope, llvm::ArrayRef<Row> rows, const Product& product, Inside inside);

/// The size that the user chose for a tiled loop, counted from the innermost, or else `size`.
long tile_size(const Scope& scope, unsigned position, long size);

// Ways to order a scope whose parts must stay together. Each gives nothing if it does not apply.

std::optional<Node> as_product(const Scope& scope, llvm::ArrayRef<Row> rows);    // blocks.cpp
std::optional<Node> in_blocks(const Scope& scope, llvm::ArrayRef<Row> rows);     // blocks.cpp
std::optional<Node> in_panels(const Scope& scope, llvm::ArrayRef<Row> rows);     // blocks.cpp
std::optional<Node> in_time_tiles(const Scope& scope, llvm::ArrayRef<Row> rows); // wavefronts.cpp
std::optional<Node> in_wavefronts(const Scope& scope, llvm::ArrayRef<Row> rows); // wavefronts.cpp
std::optional<Node> as_reduction(const Scope& scope);                            // band.cpp

/// Threads, tiles, interchange and unroll-and-jam. It always applies (band.cpp).
Node as_band(const Scope& scope, llvm::ArrayRef<Row> rows);

} // namespace perch::compiler::cpu
