// Distribution and fusion. A scope falls into the groups that its dependences allow. Groups that pass values
// through scratch, or that touch the same data, are put together again: for good if their loops are alike,
// and otherwise for one tile of their outer loops, inside which each gets the order that suits it.

#include "daemon/compiler/cpu/nodes.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr unsigned most_fused_accesses = 24; // Each is a stream for the prefetcher, and may need a register.
constexpr long strip_rows = 16;
constexpr long strip_columns = 1024;
constexpr long product_rows = 516; // A multiple of the usual register tiles' rows.

/// True if both touch an array that `wanted` picks, and both move through it.
bool share_array(const Scope& scope, const Part& a, const Part& b, function_ref<bool(const Array&)> wanted) {
  auto arrays_of = [&](const Part& part) {
    const Unit& unit = unit_of(scope, part);
    SmallVector<unsigned> arrays;
    for (unsigned access : unit.used)
      if (any_of(part.free, [&](unsigned axis) { return unit.strides[access][axis] != Stride::none; }))
        arrays.push_back(unit.accesses[access].array);
    return arrays;
  };
  SmallVector<unsigned> others = arrays_of(b);
  return any_of(arrays_of(a), [&](unsigned array) {
    return is_contained(others, array) && wanted(scope.model->nest.arrays[array]);
  });
}

bool share_scratch(const Scope& scope, const Part& a, const Part& b) {
  return share_array(scope, a, b, [](const Array& array) { return !array.address; });
}

/// They pass a scalar that lives for one iteration of the same loops.
bool share_register(const Scope& scope, const Part& a, const Part& b) {
  auto loops = [&](const Part& part) {
    return ArrayRef(unit_of(scope, part).loops).take_front(unit_of(scope, part).axes);
  };
  auto is_register = [&](const Array& array) {
    auto touches = [&](const Access& access) { return &scope.model->nest.arrays[access.array] == &array; };
    return !array.address && array.scalar && all_of(scope.parts, [&](const Part& part) {
      return loops(part) == loops(a) || none_of(unit_of(scope, part).accesses, touches);
    });
  };
  return a.free == b.free && share_array(scope, a, b, is_register);
}

std::optional<Product> product_in(const Scope& scope) {
  return product_shape(scope, anchor(scope));
}

Scope joined(const Scope& scope, const Scope& a, const Scope& b) {
  auto has = [](const Scope& group, unsigned unit) {
    return any_of(group.parts, [&](const Part& p) { return p.unit == unit; });
  };
  return select(scope, [&](const Part& part) { return has(a, part.unit) || has(b, part.unit); });
}

bool have_reuse(const Scope& a, const Scope& b) {
  auto any = [](const Array&) { return true; };
  return any_of(a.parts,
                [&](const Part& first) {
                  return any_of(b.parts,
                                [&](const Part& second) { return share_array(a, first, second, any); });
                }) &&
         !product_in(a) && !product_in(b);
}

/// True if one set of loops is as good for both groups as their own would be.
bool are_alike(const Scope& a, const Scope& b, const Scope& both) {
  const Part& first = anchor(a);
  unsigned accesses = 0;
  for (const Part& part : both.parts) {
    accesses += unit_of(both, part).used.size();
    if (part.free != first.free)
      return false;
  }
  if (accesses > most_fused_accesses || best_inner(a) != best_inner(b) ||
      !holds(first.instances.reset_tuple_id().is_equal(anchor(b).instances.reset_tuple_id())))
    return false;
  auto kinds = [](const Scope& scope) {
    SmallVector<std::pair<unsigned, bool>> kinds;
    for (const Row& row : legal_rows(scope))
      kinds.emplace_back(row.axis, row.parallel);
    return kinds;
  };
  auto fused = kinds(both);
  return fused.size() == first.free.size() && fused == kinds(a) && fused == kinds(b);
}

/// True if both groups are best run row by row, and can be in step.
bool share_outer_loop(const Scope& a, const Scope& b, const Scope& both) {
  return any_of(legal_rows(both), [&](const Row& row) {
    auto suits = [&](const Scope& group) {
      return anchor(group).free.size() == 1 || row.forms.at(anchor(group).unit).axis != best_inner(group);
    };
    return row.parallel && spans(both, row) && anchor(both).free.size() > 1 && suits(a) && suits(b);
  });
}

std::vector<Scope> fuse(const Scope& scope, std::vector<Scope> groups,
                        function_ref<bool(const Scope&, const Scope&, const Scope&)> fits) {
  std::vector<Scope> fused;
  for (Scope& group : groups) {
    if (!fused.empty() && have_reuse(fused.back(), group))
      if (Scope both = joined(scope, fused.back(), group); fits(fused.back(), group, both)) {
        fused.back() = std::move(both);
        continue;
      }
    fused.push_back(std::move(group));
  }
  return fused;
}

/// The groups that share all their loops.
std::vector<Scope> tight_groups(const Scope& scope) {
  auto bound = [&](const Part& a, const Part& b) { return share_register(scope, a, b); };
  return fuse(scope, components(scope, bound), are_alike);
}

Node plan_tight(const Scope& scope) {
  if (anchor(scope).free.empty())
    return node_for(Node::Kind::leaf, scope);
  std::vector<Row> rows = legal_rows(scope);
  if (rows.empty())
    return node_for(Node::Kind::leaf, scope);
  std::optional<Node> node = as_product(scope, rows);
  if (!node)
    node = in_blocks(scope, rows);
  if (none_of(rows, [](const Row& row) { return row.parallel; })) {
    if (!node)
      node = in_panels(scope, rows);
    if (!node)
      node = as_reduction(scope);
    if (!node)
      node = in_time_tiles(scope, rows);
    if (!node)
      node = in_wavefronts(scope, rows);
  }
  return node ? std::move(*node) : as_band(scope, rows);
}

Node plan_each(const Scope& scope, ArrayRef<Scope> groups, Inside inside) {
  std::vector<Node> children;
  for (const Scope& group : groups)
    children.push_back(inside(group));
  return sequence(scope, std::move(children));
}

Node distribute(const Scope& scope) {
  return plan_each(scope, tight_groups(scope), plan_tight);
}

bool has_private_array(const Scope& scope) {
  auto is_private = [](const Array& array) { return !array.address && !array.scalar; };
  return any_of(scope.parts, [&](const Part& part) { return share_array(scope, part, part, is_private); });
}

/// True if the axis steps from row to row of an array that another runs along. Each row is then a stream.
bool crosses_rows(const Scope& scope, unsigned axis) {
  const Unit& unit = unit_of(scope, anchor(scope));
  return any_of(unit.used, [&](unsigned a) {
    return !scope.model->nest.arrays[unit.accesses[a].array].scalar && unit.strides[a][axis] == Stride::far &&
           is_contained(unit.strides[a], Stride::unit);
  });
}

/// Tiles the loops that several tight groups have in common, and distributes inside the tile.
Node plan_loose(const Scope& scope) {
  std::vector<Scope> groups = tight_groups(scope);
  if (groups.size() == 1 || anchor(scope).free.empty())
    return plan_each(scope, groups, plan_tight);
  std::vector<Row> rows = legal_rows(scope);
  erase_if(rows, [&](const Row& row) { return !row.parallel || !spans(scope, row); });
  if (rows.empty())
    return plan_each(scope, groups, plan_tight);

  std::optional<Product> product = product_in(scope);
  unsigned inner = product ? product->column : best_inner(scope);
  const Row* outer = find_if(ArrayRef(rows), [&](const Row& row) { return row.axis != inner; });
  unsigned across = rows.size() - (row_along(rows, inner) ? 1 : 0);
  if (across > 1 || (across == 1 && (product ? outer->axis != product->row : has_private_array(scope))))
    return share(scope, *outer, [&](const Scope& own) { return loop(own, *outer); });

  SmallVector<Tile> tiles;
  if (across == 1)
    tiles.push_back({outer, product ? product_rows : strip_rows, !product});
  if (const Row* row = row_along(rows, inner)) {
    const bool narrow = !product && (has_private_array(scope) || crosses_rows(scope, inner));
    tiles.push_back({row, narrow ? strip_rows : strip_columns, !product});
  }
  auto in_tiles = [&](const Scope& own) { return tile(own, tiles, distribute); };
  return product ? share_product(scope, rows, *product, in_tiles)
                 : share(scope, *tiles.front().row, in_tiles);
}

} // namespace

Node plan(const Scope& scope) {
  if (scope.parts.empty() || anchor(scope).free.empty())
    return node_for(Node::Kind::leaf, scope);
  auto bound = [&](const Part& a, const Part& b) { return share_scratch(scope, a, b); };
  auto fits = [](const Scope& a, const Scope& b, const Scope& both) {
    return are_alike(a, b, both) || (!both.tiled && share_outer_loop(a, b, both));
  };
  return plan_each(scope, fuse(scope, components(scope, bound), fits), plan_loose);
}

Node plan_nest(const Model& model) {
  Scope scope = whole_nest(model);
  scope.edges = edges_among(scope, model.order);
  return model.imported.is_null() ? plan(scope) : follow(scope, model.imported.root());
}

Node plan_in_order(const Model& model) {
  return node_for(Node::Kind::leaf, whole_nest(model));
}

} // namespace perch::compiler::cpu
