#include "daemon/compiler/cpu/product.h"

#include "daemon/compiler/cpu/statements.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr double fewest_trips = 8; // Along each axis.
constexpr unsigned vectors_in_a_row = 2;
constexpr unsigned most_rows = 12;
constexpr unsigned most_cells = 4;
constexpr long panel_bytes =
    2 << 20; // Of the columns that are packed at a time: a thread's share of the last cache.

bool moves(const Unit& unit, unsigned access, unsigned axis) {
  return unit.strides[access][axis] != Stride::none;
}

bool is_lane_type(const Type& type) {
  return type.isFloatTy() || type.isDoubleTy() ||
         (type.isIntegerTy() && is_contained({8U, 16U, 32U, 64U}, type.getIntegerBitWidth()));
}

bool is_same_element(const Access& a, const Access& b) {
  return a.type == b.type && all_of(zip_equal(a.subscripts, b.subscripts), [&](auto pair) {
           return holds(a.instances.is_subset(std::get<0>(pair).eq_set(std::get<1>(pair))));
         });
}

bool sort_accesses(const Unit& unit, Product& product) {
  bool streams[2] = {false, false};
  for (unsigned a : unit.used) {
    const Access& access = unit.accesses[a];
    bool row = moves(unit, a, product.row);
    bool column = moves(unit, a, product.column);
    bool depth = moves(unit, a, product.depth);
    if ((row && column && depth) || (access.writes && !(row && column)))
      return false;
    streams[column] |= depth && (row || column);
    if (!row || !column)
      continue;
    auto cell = find_if(product.cells, [&](unsigned c) { return unit.accesses[c].array == access.array; });
    product.cell_of[a] = cell - product.cells.begin();
    if (cell == product.cells.end())
      product.cells.push_back(a);
    else if (!is_same_element(unit.accesses[*cell], access))
      return false;
    if (!is_lane_type(*access.type) ||
        !all_of(access.subscripts, [](auto& s) { return as_affine(s).has_value(); }))
      return false;
  }
  return streams[0] && streams[1] && !product.cells.empty() && product.cells.size() <= most_cells &&
         all_of(unit.used,
                [&](unsigned a) { return holds(unit.domain.is_subset(unit.accesses[a].instances)); });
}

/// What depends on the depth alone goes with the rows, unless only the columns need it.
bool sort_values(const Unit& unit, Product& product) {
  enum : unsigned { row = 1, column = 2, depth = 4 };
  std::map<const Value*, unsigned> axes;
  for (auto [operand, argument] : zip_equal(unit.operands, unit.function->args())) {
    auto uses = [&](unsigned axis) {
      return operand.kind == Operand::Kind::iterator
                 ? involves(unit.iterators[operand.index], axis)
                 : operand.kind == Operand::Kind::address && moves(unit, operand.index, axis);
    };
    // Even a load that never moves is made for an instance that exists, and so while packing.
    bool varies = uses(product.depth) || operand.kind == Operand::Kind::address;
    axes[&argument] =
        (uses(product.row) ? row : 0) | (uses(product.column) ? column : 0) | (varies ? depth : 0);
    if (operand.kind == Operand::Kind::iterator && uses(product.row) && uses(product.column) &&
        !argument.use_empty())
      return false;
  }
  for (Instruction& instruction : drop_end(unit.function->front())) {
    unsigned& own = axes[&instruction];
    for (const Value* operand : instruction.operands())
      own |= isa<Constant>(operand) ? 0 : axes.at(operand);
    if (!own && !can_widen(instruction))
      own = depth;
  }
  for (auto [value, own] : axes)
    product.sides[value] = (own & row) && (own & column) ? Side::both
                           : own & column                ? Side::column
                           : own                         ? Side::row
                                                         : Side::constant;

  for (Instruction& instruction : drop_end(unit.function->front())) {
    if (product.sides.at(&instruction) != Side::both || isa<LoadInst>(instruction))
      continue;
    if (!isa<StoreInst>(instruction) && !can_widen(instruction))
      return false;
    for (Value* operand : instruction.operands()) {
      if (isa<Constant>(operand) || product.sides.at(operand) == Side::both)
        continue;
      Side side = product.sides.at(operand);
      if (side != Side::constant && !is_lane_type(*operand->getType()))
        return false;
      auto& values = side == Side::row      ? product.row_values
                     : side == Side::column ? product.column_values
                                            : product.constants;
      if (!is_contained(values, operand))
        values.push_back(operand);
    }
  }
  return !product.row_values.empty() && !product.column_values.empty();
}

void choose_sizes(const Model& model, const Unit& unit, Product& product) {
  const CpuChoices& choices = model.nest.choices.cpu;
  unsigned widest = 1;
  unsigned steps = 0;
  unsigned loads = 0;
  for (const Instruction& instruction : drop_end(unit.function->front()))
    if (product.sides.at(&instruction) == Side::both && !isa<StoreInst>(instruction)) {
      widest = std::max(widest, instruction.getType()->getScalarSizeInBits() / 8);
      ++(isa<LoadInst>(instruction) ? loads : steps);
    }
  product.lanes = std::max(model.machine.vector_bytes / widest, 1U);
  product.columns = vectors_in_a_row * product.lanes;
  long spare = static_cast<long>(model.machine.vector_registers) - (steps > 1 ? 1 : 0) -
               static_cast<long>(product.row_values.size() + product.constants.size() +
                                 vectors_in_a_row * product.column_values.size());
  product.rows = choices.unroll
                     ? choices.unroll
                     : std::clamp<long>(spare / (vectors_in_a_row * std::max(loads, 1U)), 2, most_rows);

  auto block = [](long chosen, long fitting, long step) {
    return chosen ? static_cast<long>(alignTo(chosen, step)) : std::max(fitting / step, 1L) * step;
  };
  long column_bytes = bytes_of(product.column_values);
  product.depth_block =
      block(choices.tile[2],
            std::clamp(model.machine.l1_bytes / 2 / (product.columns * column_bytes), 128L, 256L), 1);
  product.row_block = block(
      choices.tile[1], model.machine.l2_bytes * 3 / 8 / (product.depth_block * bytes_of(product.row_values)),
      product.rows);
  product.column_block =
      block(choices.tile[0], panel_bytes / (product.depth_block * column_bytes), product.columns);
}

} // namespace

long bytes_of(ArrayRef<Value*> values) {
  long bytes = 0;
  for (const Value* value : values)
    bytes += value->getType()->getScalarSizeInBits() / 8;
  return bytes;
}

std::optional<Product> product_shape(const Scope& scope, const Part& part) {
  const Unit& unit = unit_of(scope, part);
  auto write = find_if(unit.used, [&](unsigned a) { return unit.accesses[a].writes; });
  if (part.free.size() < 3 || unit.axes != unit.loops.size() || unit.function->size() != 1 ||
      scope.model->nest.roams || write == unit.used.end() || unit.alarms)
    return std::nullopt;
  // The depth is the last axis that the write ignores, so that each element's updates keep their order.
  SmallVector<unsigned> across;
  std::optional<unsigned> depth;
  for (unsigned axis : reverse(part.free))
    if (moves(unit, *write, axis))
      across.push_back(axis);
    else if (!depth)
      depth = axis;
  if (!depth || part.trips[*depth] < fewest_trips)
    return std::nullopt;
  erase_if(across, [&](unsigned axis) { return part.trips[axis] < fewest_trips; });
  std::ranges::sort(across, {}, [&](unsigned axis) { return std::pair(unit.strides[*write][axis], ~axis); });

  for (unsigned column : across)
    for (unsigned row : across)
      if (Product product{part.unit, row, column, *depth};
          row != column && sort_accesses(unit, product) && sort_values(unit, product)) {
        choose_sizes(*scope.model, unit, product);
        return product;
      }
  return std::nullopt;
}

isl::set product_domain(const Part& part, const Product& product) {
  isl::map axes = isl::map::from_domain(part.instances);
  for (unsigned axis : {product.row, product.column, product.depth})
    axes = axes.flat_range_product(variable_on(part.instances.space(), axis).as_map());
  return checked(axes.range().detect_equalities().coalesce());
}

bool is_plain_product(const Scope& scope, const Product& product) {
  const Part& part = scope.parts.front();
  if (scope.parts.size() != 1 || part.free.size() != 3)
    return false;
  for (const Edge& edge : scope.edges)
    for (unsigned axis : {product.row, product.column})
      if (!holds(edge.pairs.is_subset(edge.pairs.equate(isl::dim::in, axis, isl::dim::out, axis))))
        return false;

  // The other axes must stand still, and packing tests only the ends of a run of elements.
  isl::set others = part.instances;
  for (unsigned axis : reverse(part.free))
    others = others.project_out(isl::dim::set, axis, 1);
  isl::set domain = product_domain(part, product);
  if (!holds(others.is_singleton()) || !is_polyhedron(domain) ||
      !all_of(seq(3U), [&](unsigned d) { return is_polyhedron(domain.project_out(isl::dim::set, d, 1)); }))
    return false;

  // A panel must not hold an element that the kernel changes.
  const Unit& unit = unit_of(scope, part);
  auto elements = [&](unsigned a) {
    return part.instances.apply(elements_of(scope.model->nest, unit.accesses[a]));
  };
  for (unsigned write : unit.used)
    for (unsigned read : unit.used)
      if (unit.accesses[write].writes && !product.cell_of.contains(read) &&
          unit.accesses[read].array == unit.accesses[write].array &&
          !holds(elements(read).is_disjoint(elements(write))))
        return false;
  return true;
}

} // namespace perch::compiler::cpu
