// Products, and the nests that have one hidden in them.
//
// In a factorisation or a triangular solve, the updates feed each other. But within one block of a loop, most
// of them feed nothing, or need nothing, except the next update of the same element. That bulk can run after
// or before the rest of the block, and is then a plain product.

#include "daemon/compiler/cpu/nodes.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr long product_block = 64;
constexpr long solve_block = 32;
constexpr long most_packed_values = 1 << 26;

Node packed(const Scope& scope, ArrayRef<Row> rows, const Product& product) {
  if (std::max(product.row_block, product.column_block) * product.depth_block > most_packed_values)
    throw Decline("choice", "the tile makes the product's panels too large to hold",
                  "choose a smaller cpu.tile");
  Node node = node_for(Node::Kind::product, scope);
  node.product = product;
  const Row& row = *row_along(rows, product.row);
  const Row& column = *row_along(rows, product.column);
  const Row& depth = *row_along(rows, product.depth);
  unsigned first = scope.counters;
  node.dimensions = {{row, first, product.rows},
                     {column, first + 1, product.columns},
                     {depth, first + 2, product.depth_block}};
  if (!is_uneven(scope, product.depth))
    return node;

  Scope own = between(scope, row, counter(scope, first), counter(scope, first, product.rows - 1));
  own = between(own, column, counter(scope, first + 1), counter(scope, first + 1, product.columns - 1));
  own = between(own, depth, counter(scope, first + 2), counter(scope, first + 3));
  own.counters += 4;
  node.children.push_back(loop(own, depth, [&](const Scope& plane) {
    return loop(plane, row, [&](const Scope& line) { return loop(line, column); });
  }));
  return node;
}

/// The axis along which the part updates the same elements, if it is the only one.
std::optional<unsigned> chain_axis(const Scope& scope, const Part& part) {
  const Unit& unit = unit_of(scope, part);
  SmallVector<unsigned> still;
  for (unsigned axis : part.free)
    if (all_of(unit.used,
               [&](unsigned a) { return !unit.accesses[a].writes || unit.strides[a][axis] == Stride::none; }))
      still.push_back(axis);
  return still.size() == 1 ? std::optional(still.front()) : std::nullopt;
}

/// The part's instances that can run after all else in the block, or before it.
isl::set bulk_of(const Scope& block, const Part& part, unsigned chain, bool last) {
  isl::map same_element = isl::map::universe(part.instances.space().map_from_set());
  for (unsigned axis = 0; axis < part.trips.size(); ++axis)
    if (axis != chain)
      same_element = same_element.equate(isl::dim::in, axis, isl::dim::out, axis);
  isl::set tied = isl::set::empty(part.instances.space());
  for (const Edge& edge : block.edges)
    if ((last ? edge.from : edge.to) == part.unit) {
      isl::map pairs = edge.from == edge.to ? edge.pairs.subtract(same_element) : edge.pairs;
      tied = tied.unite(last ? pairs.domain() : pairs.range());
    }
  isl::map onward =
      isl::manage(isl_map_order_le(same_element.release(), isl_dim_in, chain, isl_dim_out, chain));
  isl::set bulk = part.instances.subtract(tied.coalesce().apply(last ? onward.reverse() : onward)).coalesce();

  // Slivers are not worth code of their own. Only those that share no element with the rest can be left out.
  std::vector<isl::set> pieces = pieces_of(bulk);
  auto is_wide = [&](const isl::set& piece) {
    return all_of(part.free, [&](unsigned axis) {
      isl::set steps = isl::manage(isl_map_deltas(isl::map::from_domain_and_range(piece, piece).release()));
      return range_of(steps.remove_divs(), axis).second >= solve_block - 1;
    });
  };
  auto wide = find_if(pieces, is_wide);
  if (wide == pieces.end())
    return isl::set::empty(part.instances.space());
  isl::set needed = wide->apply(last ? onward : onward.reverse()).intersect(part.instances);
  return holds(needed.is_subset(*wide)) ? *wide : isl::set::empty(part.instances.space());
}

} // namespace

std::optional<Node> as_product(const Scope& scope, ArrayRef<Row> rows) {
  const Part& part = anchor(scope);
  std::optional<Product> product = product_shape(scope, part);
  if (!product)
    return std::nullopt;
  if (part.free.size() > 3) {
    const Row* batch = find_if(rows, [&](const Row& row) {
      return !is_contained({product->row, product->column, product->depth}, row.axis);
    });
    if (batch == rows.end() || scope.parts.size() > 1)
      return std::nullopt;
    auto each = [&](const Scope& own) { return loop(own, *batch); };
    if (batch->parallel && part.trips[batch->axis] >= solve_block)
      return share(scope, *batch, each);
    return share_product(scope, rows, *product, each);
  }
  if (rows.size() != 3 || !is_plain_product(scope, *product))
    return std::nullopt;
  return share_product(scope, rows, *product, [&](const Scope& own) { return packed(own, rows, *product); });
}

std::optional<Node> in_blocks(const Scope& scope, ArrayRef<Row> rows) {
  const Part& main = anchor(scope);
  std::optional<unsigned> chain = chain_axis(scope, main);
  if (scope.block || !chain)
    return std::nullopt;
  // A product wants a block of depths. A solve that reads along its chain wants a block of whole chains.
  bool is_product = main.free.size() == 3 && product_shape(scope, main);
  if (!is_product && (main.free.size() != 2 || scope.tiled || best_inner(scope) != *chain ||
                      any_of(rows, [](const Row& row) { return row.parallel; })))
    return std::nullopt;
  const Row* row = row_along(rows, is_product ? *chain : main.free[main.free.front() == *chain]);
  long size = is_product ? std::max(tile_size(scope, 2, product_block), solve_block) : solve_block;
  if (!row || main.trips[row->axis] < static_cast<double>(2 * size))
    return std::nullopt;

  Scope block =
      tighten(between(scope, *row, counter(scope, scope.counters), counter(scope, scope.counters, size - 1)));
  block.block = {block.counters++, size};
  limit_trips(block, *row, size);
  for (bool last : {is_product, !is_product}) {
    Scope rest = block;
    std::vector<Scope> bulks;
    for (Part& part : rest.parts) {
      std::optional<unsigned> own =
          part.free.size() == main.free.size() ? chain_axis(block, part) : std::nullopt;
      isl::set bulk = own ? bulk_of(block, part, *own, last) : isl::set();
      if (!own || holds(bulk.is_empty()))
        continue;
      bulks.push_back(select(block, [&](const Part& other) { return other.unit == part.unit; }));
      bulks.back().parts.front().instances = bulk;
      part.instances = checked(part.instances.subtract(bulk));
    }
    if (bulks.empty())
      continue;
    std::vector<Node> children;
    children.reserve(bulks.size());
    for (const Scope& bulk : bulks)
      children.push_back(plan(tighten(bulk)));

    rest.threaded |= !is_product;
    children.insert(last ? children.begin() : children.end(), plan(tighten(rest)));
    Node node = node_for(Node::Kind::loop, scope);
    node.dimensions = {{*row, scope.counters, size, values_of(scope.parts, *row)}};
    node.children.push_back(sequence(block, std::move(children)));
    return node;
  }
  return std::nullopt;
}

// What a block leaves to its rest is a pivot's triangle, and panels beside it that are parallel.
std::optional<Node> in_panels(const Scope& scope, ArrayRef<Row> rows) {
  if (!scope.block || all_of(rows, [](const Row& row) { return row.uniform; }))
    return std::nullopt;
  auto [number, size] = *scope.block;
  Scope exact = tighten(scope);
  for (const Row& row : rows)
    for (long end : {size, size + 1}) {
      Scope panel = tighten(between(exact, row, counter(scope, number, end), {}));
      if (row.uniform || panel.parts.empty() || anchor(panel).free.size() < anchor(scope).free.size() ||
          !is_parallel(panel, row))
        continue;
      Scope pivot = tighten(between(exact, row, {}, counter(scope, number, end - 1)));
      if (pivot.parts.empty())
        continue;
      if (tighten(between(pivot, row, {}, counter(scope, number, -2))).parts.empty())
        limit_trips(pivot, row, size);
      return sequence(scope, {plan(pivot), plan(panel)});
    }
  return std::nullopt;
}

} // namespace perch::compiler::cpu
