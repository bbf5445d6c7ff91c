#include "daemon/compiler/cpu/nodes.h"

#include <numeric>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr long line_values =
    16; // Threads that split the innermost loop should not write the same cache line.
constexpr long jammed_rows = 8;

/// A single loop beside a deeper nest, such as one that clears a row of sums, takes no time to speak of.
bool is_minor(const Scope& scope) {
  auto instances = [](const Unit& unit) {
    return std::reduce(unit.trips.begin(), unit.trips.end(), 1.0, std::multiplies());
  };
  const Unit& own = unit_of(scope, anchor(scope));
  return anchor(scope).free.size() == 1 && any_of(scope.model->units, [&](const Unit& other) {
           return other.axes > own.axes && instances(other) >= line_values * instances(own);
         });
}

bool is_worth_sharing(const Scope& scope) {
  if (!scope.threaded && has_uneven_statement(*scope.model, scope.parts))
    return true;
  if (scope.threaded || is_minor(scope))
    return false;
  const Part& part = anchor(scope);
  const Unit& unit = unit_of(scope, part);
  double operations = std::max(unit.operations, 1U);
  for (auto [axis, trips] : enumerate(part.trips))
    if (axis >= unit.axes || is_contained(part.free, axis))
      operations *= trips;
  return scope.model->options.force || operations >= fewest_shared_operations;
}

Node tile_from(const Scope& scope, ArrayRef<Tile> tiles, Inside inside) {
  if (tiles.empty())
    return inside(scope);
  const Row& row = *tiles.front().row;
  long size =
      tiles.front().yields ? tile_size(scope, tiles.size() - 1, tiles.front().size) : tiles.front().size;
  if (anchor(scope).trips[row.axis] <= static_cast<double>(size))
    return tile_from(scope, tiles.drop_front(), inside);

  Node node = node_for(Node::Kind::loop, scope);
  node.dimensions = {{row, scope.counters, size, values_of(scope.parts, row)}};
  Scope own = between(scope, row, counter(scope, scope.counters), counter(scope, scope.counters, size - 1));
  ++own.counters;
  limit_trips(own, row, size);
  node.children.push_back(tile_from(own, tiles.drop_front(), inside));
  return node;
}

} // namespace

Node node_for(Node::Kind kind, const Scope& scope) {
  return {.kind = kind, .parts = scope.parts, .anchor = scope.parts.empty() ? 0 : anchor(scope).unit};
}

Node sequence(const Scope& scope, std::vector<Node> children) {
  erase_if(children, [](const Node& child) { return child.parts.empty(); });
  if (children.size() == 1)
    return std::move(children.front());
  Node node = node_for(Node::Kind::sequence, scope);
  node.children = std::move(children);
  return node;
}

Node loop(const Scope& scope, const Row& row, Inside inside) {
  Node node = node_for(Node::Kind::loop, scope);
  node.dimensions = {{row, scope.counters, 1, values_of(scope.parts, row)}};
  Scope own = fix(scope, row, counter(scope, scope.counters));
  ++own.counters;
  node.vector = row.parallel && anchor(own).free.empty() && !has_uneven_statement(*scope.model, scope.parts);
  node.children.push_back(inside(own));
  return node;
}

long tile_size(const Scope& scope, unsigned position, long size) {
  const auto& chosen = scope.model->nest.choices.cpu.tile;
  return position < chosen.size() && chosen[position] ? chosen[position] : size;
}

Node tile(const Scope& scope, ArrayRef<Tile> tiles, Inside inside) {
  Scope own = scope;
  own.tiled = true;
  return tile_from(own, tiles, inside);
}

Node threads(const Scope& scope, ArrayRef<Tile> grains, Inside inside) {
  Node node = node_for(Node::Kind::threads, scope);
  Scope own = scope;
  own.threaded = true;
  for (auto [row, grain, yields] : grains) {
    node.dimensions.push_back({*row, own.counters, grain, values_of(scope.parts, *row)});
    own = between(own, *row, counter(own, own.counters), counter(own, own.counters + 1));
    own.counters += 2;
    node.uneven |= scope.model->imported.is_null() && is_uneven(scope, row->axis);
  }
  if (has_uneven_statement(*scope.model, scope.parts)) {
    node.uneven = true;
    node.dealing = Dealing::dynamic;
  }
  node.children.push_back(inside(own));
  return node;
}

Node share(const Scope& scope, const Row& row, Inside inside) {
  if (!is_worth_sharing(scope))
    return inside(scope);
  bool innermost = row.axis == best_inner(scope);
  Node node = threads(scope, {{&row, innermost ? line_values : jammed_rows}}, inside);
  // Short pieces of the innermost loop would defeat the prefetcher.
  if (innermost && !node.uneven && anchor(scope).free.size() > 1)
    node.dealing = Dealing::fixed;
  return node;
}

Node share_product(const Scope& scope, ArrayRef<Row> rows, const Product& product, Inside inside) {
  SmallVector<Tile> grains;
  for (auto [axis, grain] :
       {std::pair(product.row, product.rows), std::pair(product.column, product.columns)})
    if (const Row* row = row_along(rows, axis); row && row->parallel)
      grains.push_back({row, grain});
  if (grains.empty() || !is_worth_sharing(scope))
    return inside(scope);
  Node node = threads(scope, grains, inside);
  node.square = true;
  node.dealing = Dealing::dynamic;
  return node;
}

void for_each_node(const Node& root, function_ref<void(const Node&, ArrayRef<const Node*>)> visit) {
  std::vector<const Node*> around;
  auto descend = [&](auto& self, const Node& node) -> void {
    visit(node, around);
    around.push_back(&node);
    for (const Node& child : node.children)
      self(self, child);
    around.pop_back();
  };
  descend(descend, root);
}

} // namespace perch::compiler::cpu
