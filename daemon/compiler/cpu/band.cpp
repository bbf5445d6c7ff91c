// The order of ordinary loops: threads outermost, then tiles, and innermost the loop with the best strides.

#include "daemon/compiler/cpu/nodes.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr double many_trips = 16;
constexpr unsigned light_statement =
    24; // Operations. With more, loads and stores are not what takes the time.
constexpr unsigned heavy_statement = 64; // It keeps the processor busy without copies.
constexpr long outer_tile = 64;
constexpr long transposed_tile = 64;

bool any_access(const Scope& scope, function_ref<bool(const Access&, ArrayRef<Stride>)> test) {
  const Unit& unit = unit_of(scope, anchor(scope));
  return any_of(unit.used, [&](unsigned a) { return test(unit.accesses[a], unit.strides[a]); });
}

/// The outermost parallel row that can feed many threads, and the innermost loop only as a last resort.
/// One that the source calls parallel goes before those outside it.
const Row* row_for_threads(const Scope& scope, ArrayRef<Row> rows, unsigned inner) {
  auto rank = [&](const Row& row) {
    bool hinted =
        is_contained(scope.model->nest.parallel_hints, unit_of(scope, anchor(scope)).loops[row.axis]);
    return std::tuple(row.parallel, std::min(anchor(scope).trips[row.axis], many_trips), row.axis != inner,
                      hinted);
  };
  const Row* best = std::ranges::max_element(rows, {}, rank);
  return best->parallel ? best : nullptr;
}

/// Tiles pay where an outer loop comes back to the cache lines that the innermost one runs through.
SmallVector<Tile> choose_tiles(const Scope& scope, ArrayRef<Row> rows, unsigned inner) {
  const Row* innermost = row_along(rows, inner);
  if (scope.tiled || !innermost || rows.size() != anchor(scope).free.size())
    return {};
  auto any_outer = [&](ArrayRef<Stride> strides, Stride kind) {
    return any_of(rows, [&](const Row& row) { return row.axis != inner && strides[row.axis] == kind; });
  };
  bool transposes = any_access(scope, [&](const Access& access, ArrayRef<Stride> strides) {
    return !scope.model->nest.arrays[access.array].scalar && strides[inner] == Stride::far &&
           any_outer(strides, Stride::unit);
  });
  bool repeats = any_access(scope, [&](const Access&, ArrayRef<Stride> strides) {
    return strides[inner] != Stride::none && any_outer(strides, Stride::none);
  });
  if (!transposes && !repeats && !scope.model->nest.choices.cpu.tile[0])
    return {};

  // With two loops, only one row of values is reused, and the second cache holds a long one.
  const Machine& machine = scope.model->machine;
  long bytes = std::max<long>(unit_of(scope, anchor(scope)).used.size(), 1) * sizeof(double);
  long length = bit_floor<unsigned long>(machine.l2_bytes / 2 /
                                         (rows.size() > 2 ? outer_tile * sizeof(double) : bytes));
  SmallVector<Tile> tiles;
  if (transposes || rows.size() > 2 || scope.model->nest.choices.cpu.tile[1])
    for (const Row& row : rows.take_back(3))
      if (row.axis != inner)
        tiles.push_back({&row, outer_tile});
  tiles.push_back({innermost, transposes ? transposed_tile : std::max(length, outer_tile)});
  return tiles;
}

struct Jam {
  const Row* row = nullptr;
  long copies = 1;
};

/// Copies of an outer loop hide the latency of a recurrence, or save a vector loop the loads and stores of
/// the elements that it updates.
Jam choose_jam(const Scope& scope, ArrayRef<Row> rows, unsigned inner) {
  unsigned operations = 0;
  unsigned writes = 0;
  for (const Part& part : scope.parts) {
    const Unit& unit = unit_of(scope, part);
    if (part.free.size() < anchor(scope).free.size())
      continue;
    if (unit.axes != unit.loops.size() || unit.uneven)
      return {};
    operations += unit.operations;
    writes += count_if(unit.used, [&](unsigned a) { return unit.accesses[a].writes; });
  }
  bool waits = is_recurrence(scope, inner) && unit_of(scope, anchor(scope)).updates.empty();
  long chosen = scope.model->nest.choices.cpu.unroll;
  Jam best;
  for (const Row& row : rows) {
    bool updates = any_access(scope, [&](const Access& access, ArrayRef<Stride> strides) {
      return access.writes && strides[row.axis] == Stride::none && strides[inner] != Stride::none;
    });
    bool helps =
        waits ? row.parallel || (row.uniform && !best.row) : updates && operations <= light_statement;
    if (row.axis != inner && ((helps && operations <= heavy_statement) || (chosen && !best.row)))
      best.row = &row;
  }
  if (!best.row)
    return {};
  best.copies = waits && writes <= 2 ? 8 : 4;
  best.copies =
      chosen ? chosen : static_cast<long>(std::min<double>(best.copies, anchor(scope).trips[best.row->axis]));
  return best.copies > 1 ? best : Jam{};
}

std::optional<Node> jammed(const Scope& scope, const Row& outer, const Row& inner, long copies) {
  isl::set full;
  for (const Part& part : scope.parts) {
    std::optional<unsigned> first = outer.forms.at(part.unit).axis;
    std::optional<unsigned> second = inner.forms.at(part.unit).axis;
    if (part.free.size() != 2 || !first || !second || first == second)
      return std::nullopt;
    isl::space space = part.instances.space();
    isl::set own = part.instances.apply(value_on(outer, part.unit, space)
                                            .as_map()
                                            .flat_range_product(value_on(inner, part.unit, space).as_map()));
    full = checked(full.is_null() ? own : full.intersect(own)).coalesce();
  }
  if (!is_polyhedron(full))
    return std::nullopt;

  unsigned strip = scope.counters;
  unsigned along = strip + 2;
  Scope own = between(scope, outer, counter(scope, strip), counter(scope, strip, copies - 1));
  own.counters += 5;
  Node node = node_for(Node::Kind::jam, scope);
  node.dimensions = {{outer, strip, copies, values_of(scope.parts, outer)},
                     {inner, along, 1, values_of(own.parts, inner)}};
  node.full = full;
  node.vector = inner.parallel;
  node.children.push_back(
      plan(fix(fix(scope, outer, counter(scope, strip + 1)), inner, counter(scope, along))));
  node.children.push_back(loop(between(own, inner, counter(scope, along + 1), counter(scope, along + 2)),
                               outer, [&](const Scope& row) { return loop(row, inner); }));
  return node;
}

Node interchange(const Scope& scope, ArrayRef<Row> rows, unsigned inner) {
  Jam jam = choose_jam(scope, rows, inner);
  if (jam.row && anchor(scope).free.size() == 2) {
    const Row* straight = row_along(rows, inner);
    std::optional<Row> row = straight ? std::optional(*straight) : skewed_row(scope, inner, 1, *jam.row);
    // Each copy then trails the one before it, and none waits for another within an iteration.
    if (row && !row->parallel && !jam.row->parallel)
      row = sum_of(*row, *jam.row);
    if (std::optional<Node> node = row ? jammed(scope, *jam.row, *row, jam.copies) : std::nullopt)
      return std::move(*node);
  }
  auto rank = [&](const Row& row) {
    return std::tuple(row.axis != inner, &row != jam.row, stride_cost(scope, row.axis));
  };
  const Row& outer = *std::ranges::max_element(rows, {}, rank);
  auto in_order = [&](const Scope& own) { return loop(own, outer); };
  // The jammed row goes inside, where each pass over it should find its rows in the cache.
  if (jam.row && jam.row != &outer && jam.row->parallel && is_recurrence(scope, inner))
    return tile(scope, {{jam.row, outer_tile, false}}, in_order);
  return in_order(scope);
}

/// The updates whose element threads would share, if each is one element that nothing else touches.
std::optional<std::vector<Reduction>> reductions_along(const Scope& scope, const Row& row) {
  std::vector<Reduction> reductions;
  for (const Part& part : scope.parts)
    for (const Unit& unit = unit_of(scope, part); const Update& update : unit.updates) {
      const Access& write = unit.accesses[update.write];
      if (keeps_apart(*scope.model, scope.parts, row, write.array))
        continue;
      unsigned accesses = 0;
      for (const Part& other : scope.parts)
        for (unsigned a : unit_of(scope, other).used)
          accesses += unit_of(scope, other).accesses[a].array == write.array;
      if (accesses != 2 || !write.certain || !holds(part.instances.is_subset(write.instances)) ||
          !holds(elements_in(*scope.model, scope.parts, write.array).is_singleton()))
        return std::nullopt;
      reductions.push_back({part.unit, update});
    }
  return reductions;
}

} // namespace

Node as_band(const Scope& scope, ArrayRef<Row> rows) {
  unsigned inner = best_inner(scope);
  auto in_order = [&](const Scope& own) { return interchange(own, rows, inner); };
  auto in_tiles = [&](const Scope& own) {
    SmallVector<Tile> tiles = choose_tiles(own, rows, inner);
    return tiles.empty() ? in_order(own) : tile(own, tiles, in_order);
  };
  const Row* shared = row_for_threads(scope, rows, inner);
  return shared ? share(scope, *shared, in_tiles) : in_tiles(scope);
}

std::optional<Node> as_reduction(const Scope& scope) {
  // An inner loop that one statement holds makes that the anchor, and its result is added up by another.
  if (scope.threaded ||
      (unit_of(scope, anchor(scope)).updates.empty() && !has_uneven_statement(*scope.model, scope.parts)))
    return std::nullopt;
  Scope relaxed = scope;
  relaxed.edges = edges_among(scope, scope.model->relaxed);
  std::vector<Row> rows = legal_rows(relaxed);
  const Row* row = rows.empty() ? nullptr : row_for_threads(scope, rows, best_inner(scope));
  std::optional<std::vector<Reduction>> reductions = row ? reductions_along(scope, *row) : std::nullopt;
  if (!reductions || reductions->empty())
    return std::nullopt;
  bool shared = false;
  Node node = share(scope, *row, [&](const Scope& own) {
    shared = own.threaded;
    return shared ? plan(own) : Node{};
  });
  if (!shared)
    return std::nullopt;
  node.reductions = std::move(*reductions);
  // The same call then gives the same sums.
  if (any_of(node.reductions, [](const Reduction& r) { return r.update.op >= Update::Operator::fadd; }))
    node.dealing = Dealing::fixed;
  return node;
}

} // namespace perch::compiler::cpu
