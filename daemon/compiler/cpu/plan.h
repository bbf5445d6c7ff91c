// A nest's schedule for the CPU, as a tree of loops.
#pragma once

#include "daemon/compiler/cpu/product.h"

namespace perch::compiler::cpu {

/// A row that a node steps through.
struct Dimension {
  Row row;
  unsigned counter = 0;
  long size = 1;
  isl::set values; // A superset of the row's.
};

/// Scratch that lives for one run of a node.
struct Local {
  unsigned array = 0;
  isl::set elements;
  std::vector<long> limits;       // The most values of each subscript, or 0 for as many as in the whole nest.
  std::vector<unsigned> layout;   // The subscripts that vary, fastest first.
  std::optional<unsigned> buffer; // In Team::scratch. Otherwise it is on the stack.
};

/// An element that each thread updates a copy of.
struct Reduction {
  unsigned unit = 0;
  Update update;
  unsigned buffer = 0;
};

struct Node {
  enum class Kind {
    /// The parts, in source order.
    leaf,
    sequence,
    /// The child runs for `size` values of the row at a time, from its counter on.
    loop,
    /// For each of one or two dimensions, the child runs from `counter` to `counter + 1`. Threads take
    /// multiples of `size`.
    threads,
    /// Tiles of two dimensions, whose counters number them. Those of one diagonal run on threads.
    wavefront,
    /// A loop over `size` values of the first row at a time, around a loop over the second. Where `full`
    /// says that all of them have instances, the first child is unrolled, with the first row's value at
    /// `counter + 1`. The second child does the rest, from the second row's `counter + 1` to `counter + 2`.
    jam,
    /// Packed panels and a vector kernel. The dimensions are its row, column and depth. The child, if there
    /// is
    /// one, does the depths that only part of a register tile has, from the depth's counter to the next.
    product,
  };
  Kind kind = Kind::leaf;
  std::vector<Part> parts;
  unsigned anchor = 0; // A unit.
  std::vector<Dimension> dimensions;
  std::vector<Node> children;

  bool vector = false;                  // A loop or jam is innermost and parallel.
  Dealing dealing = Dealing::automatic; // Of threads.
  bool uneven = false;                  // Some of their iterations have more to do than others.
  bool square = false;                  // Threads get a few large pieces, as a product needs.
  isl::set full; // A jam's { [first, second] }, or a wavefront's { [diagonal, first] }.
  std::optional<Product> product;
  std::vector<Reduction> reductions;
  std::vector<Local> locals;
};

/// With fewer operations than this, a loop is not worth waking other threads for.
inline constexpr double fewest_shared_operations = 40'000;

Node plan_nest(const Model& model);

/// The plan that needs no search.
Node plan_in_order(const Model& model);

/// Calls `visit` for the node and all below it, with the nodes around each, outermost first.
void for_each_node(const Node& root,
                   llvm::function_ref<void(const Node&, llvm::ArrayRef<const Node*>)> visit);

} // namespace perch::compiler::cpu
