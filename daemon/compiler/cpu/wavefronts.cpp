// Tiles for nests that have no parallel loop outermost. The tiles of two legal rows depend only on those with
// a smaller sum of numbers, so each diagonal of them is parallel.

#include "daemon/compiler/cpu/nodes.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr double fewest_steps = 4;
constexpr long steps_in_a_tile = 8;
constexpr long longest_line = 512; // Of a stencil's tile.
constexpr long wave_rows = 64;
constexpr long wave_columns = 256;

Node wavefront(const Scope& scope, Tile first, Tile second, Inside inside) {
  Node node = node_for(Node::Kind::wavefront, scope);
  Scope own = scope;
  own.threaded = own.tiled = true;
  for (auto [row, size, yields] : {first, second}) {
    node.dimensions.push_back({*row, own.counters, size});
    isl::pw_aff start = counter(own, own.counters++).scale(size);
    own = between(own, *row, start, start.add_constant(size - 1));
  }
  for (const Part& part : scope.parts) {
    auto number = [&](Tile tile) {
      return value_on(*tile.row, part.unit, part.instances.space()).scale_down(tile.size).floor();
    };
    isl::map tiles = number(first).add(number(second)).as_map().flat_range_product(number(first).as_map());
    isl::set used = part.instances.remove_divs().apply(tiles).remove_divs();
    node.full = checked(node.full.is_null() ? used : node.full.unite(used)).coalesce();
  }

  node.children.push_back(inside(own));
  return node;
}

/// One element of each array that the scope moves through.
double bytes_per_point(const Scope& scope) {
  std::map<unsigned, unsigned> sizes;
  for (const Part& part : scope.parts)
    for (const Unit& unit = unit_of(scope, part); unsigned a : unit.used)
      if (const Access& access = unit.accesses[a]; scope.model->nest.arrays[access.array].address &&
                                                   unit.axes > 0 &&
                                                   unit.strides[a][unit.axes - 1] != Stride::none)
        sizes[access.array] = access.width * scope.model->nest.arrays[access.array].element_size;
  double bytes = 0;
  for (unsigned size : make_second_range(sizes))
    bytes += size;
  return std::max(bytes, 1.0);
}

} // namespace

// Where the outer space axis can be skewed both ways, the two rows cut diamonds, and all that start at the
// same time step are parallel. Otherwise the tiles are parallelograms in a pipeline.
std::optional<Node> in_time_tiles(const Scope& scope, ArrayRef<Row> rows) {
  const Part& main = anchor(scope);
  const Unit& unit = unit_of(scope, main);
  const Row& time = rows.front();
  bool revisits = all_of(unit.used, [&](unsigned a) {
    return !scope.model->nest.arrays[unit.accesses[a].array].address || !unit.accesses[a].writes ||
           unit.strides[a][time.axis] == Stride::none;
  });
  if (scope.tiled || scope.block || scope.threaded || main.free.size() < 2 || !time.uniform || !revisits ||
      !spans(scope, time) || main.trips[time.axis] < fewest_steps)
    return std::nullopt;
  SmallVector<unsigned, 4> space = main.free;
  erase(space, time.axis);
  std::ranges::sort(space, std::greater(),
                    [&](unsigned axis) { return std::pair(stride_cost(scope, axis), ~axis); });
  std::optional<Row> forward = skewed_row(scope, space.front(), 1, time);
  if (!forward)
    return std::nullopt;
  std::optional<Row> backward = skewed_row(scope, space.front(), -1, time);

  const Machine& machine = scope.model->machine;
  double points = static_cast<double>(space.size() == 1 ? machine.l1_bytes : machine.l2_bytes) * 3 / 4 /
                  bytes_per_point(scope);
  if (space.size() > 1)
    points /= std::min<double>(main.trips[space.back()], longest_line);
  long width = std::max(std::lround(std::pow(points, 1.0 / std::max<double>(space.size() - 1, 1))), 8L);
  if (space.size() > 1)
    width = std::min(width, wave_rows);

  std::vector<Row> skewed;
  for (unsigned axis : drop_begin(space))
    if (std::optional<Row> row = backward ? skewed_row(scope, axis, 1, time) : std::nullopt)
      skewed.push_back(std::move(*row));
  SmallVector<Tile> tiles;
  for (const Row& row : skewed)
    tiles.push_back({&row, row.axis == space.back() ? longest_line : width});
  auto inside = [&](const Scope& own) {
    return tile(own, tiles, [&](const Scope& block) {
      return space.size() == 1 && !backward ? plan(block) : loop(block, time);
    });
  };
  width =
      tile_size(scope, tiles.size(), static_cast<long>(backward ? width : alignTo(width, steps_in_a_tile)));
  return wavefront(scope, backward ? Tile{&*backward, width} : Tile{&time, steps_in_a_tile},
                   {&*forward, width}, inside);
}

std::optional<Node> in_wavefronts(const Scope& scope, ArrayRef<Row> rows) {
  const Part& main = anchor(scope);
  if (scope.tiled || scope.block || scope.threaded || main.free.size() < 2 || !spans(scope, rows.front()))
    return std::nullopt;
  std::optional<Row> second =
      rows.size() > 1 ? rows[1]
                      : skewed_row(scope, main.free[main.free.front() == rows.front().axis], 1, rows.front());
  if (!second || main.trips[rows.front().axis] < 2 * wave_rows || main.trips[second->axis] < 2 * wave_rows)
    return std::nullopt;
  // A parallel loop just inside the first is simpler, and has longer vectors.
  for (const Scope& group : components(fix(scope, rows.front(), counter(scope, scope.counters))))
    if (anchor(group).unit == main.unit &&
        any_of(legal_rows(group), [](const Row& row) { return row.parallel; }))
      return std::nullopt;
  long columns = main.free.size() > 2 ? wave_rows : wave_columns;
  return wavefront(scope, {&rows.front(), tile_size(scope, 1, wave_rows)},
                   {&*second, tile_size(scope, 0, columns)}, plan);
}

} // namespace perch::compiler::cpu
