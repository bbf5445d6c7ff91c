// The loops of a product, after Goto and van de Geijn: blocks of columns, of depths and of rows, each packed
// into panels that the register tile reads straight through.
//
// Packing reads only what some instance reads, and pads with zeros. A tile that the domain covers only in
// part works on a copy of its elements, and only those in the domain are copied in and out.

#include "daemon/compiler/cpu/emit.h"
#include "daemon/compiler/nest/open_function.h"

#include <llvm/ADT/SmallVectorExtras.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

enum : unsigned { row, column, depth }; // The dimensions of the product's domain.

/// The points whose dimension lies from the parameter `name` on, for `size` values.
isl::set within(const isl::set& set, unsigned dimension, const isl::id& name, long size) {
  isl::pw_aff start =
      isl::manage(isl_pw_aff_param_on_domain_id(isl::set::universe(set.space()).release(), name.copy()));
  isl::pw_aff value = variable_on(set.space(), dimension);
  return checked(set.intersect(value.ge_set(start)).intersect(value.lt_set(start.add_constant(size))));
}

/// Tests points of a polyhedron with two dimensions.
class Plane {
public:
  Plane(Frame& frame, const isl::set& points) : frame_(frame) {
    isl::set bound = bind_leading(points, 2, "u").params();
    test_ = checked(build_in(frame.known.context, bound.space())
                        .expr_from(bound.align_params(frame.known.context.space())));
  }

  Value* has(Value* first, Value* second) const {
    frame_.bind("u0", first);
    frame_.bind("u1", second);
    return frame_.expressions.condition(test_);
  }

  /// Whether it has all from `first` to `first + size - 1`.
  Value* has_run(Value* first, long size, Value* second) const {
    Value* starts = has(first, second);
    return frame_.builder.CreateAnd(starts, has(frame_.add(first, size - 1), second));
  }

private:
  Frame& frame_;
  isl::ast_expr test_;
};

class ProductEmitter {
public:
  ProductEmitter(Frame& frame, const Node& node)
      : frame_(frame), builder_(frame.builder), node_(node), product_(*node.product),
        unit_(frame.model.units[product_.unit]), domain_(product_domain(node.parts[0], product_)),
        elements_(without(depth)) {}

  void run() {
    const Part& part = node_.parts[0];
    for (unsigned axis = 0; axis < part.trips.size(); ++axis)
      axes_.push_back(
          is_contained(part.free, axis)
              ? nullptr
              : frame_.expressions.box(keep_dimensions(part.instances, axis, 1), frame_.known.context)[0]
                    .first);
    kernel_ = emit_register_tile(frame_.output, product_);
    column_panels_ = frame_.buffer(panel_buffer);
    row_panels_ = builder_.CreatePtrAdd(column_panels_, frame_.word(row_panels_offset(product_)));

    in_blocks(domain_, column, product_.column_block, [&](Range columns, const isl::set& slab) {
      in_blocks(slab, depth, product_.depth_block, [&](Range depths, const isl::set& block) {
        depths_ = depths;
        Range used{columns.first, frame_.min(columns.last, frame_.range(block, column).last)};
        pack(column, used);
        in_blocks(block, row, product_.row_block, [&](Range rows, const isl::set&) {
          pack(row, rows);
          frame_.loop(used, product_.columns, [&](Value* j) {
            frame_.loop(rows, product_.rows,
                        [&](Value* i) { tile(i, j, panel_at(row, rows, i), panel_at(column, used, j)); });
          });
        });
      });
    });
  }

private:
  isl::set without(unsigned dimension) const {
    return checked(domain_.project_out(isl::dim::set, dimension, 1));
  }
  isl::id name(const char* prefix, unsigned number) const { return numbered(domain_.ctx(), prefix, number); }
  ArrayRef<Value*> values_of(unsigned side) const {
    return side == row ? product_.row_values : product_.column_values;
  }
  long width_of(unsigned side) const { return side == row ? product_.rows : product_.columns; }

  void in_blocks(const isl::set& set, unsigned dimension, long size,
                 function_ref<void(Range, const isl::set&)> body) {
    Range all = frame_.range(set, dimension);
    frame_.loop(all, size, [&](Value* first) {
      frame_.bind(name("b", dimension).name(), first);
      body({first, frame_.min(frame_.add(first, size - 1), all.last)},
           within(set, dimension, name("b", dimension), size));
    });
  }

  SmallVector<Value*> point(Value* i, Value* j, Value* k) const {
    SmallVector<Value*> axes = axes_;
    axes[product_.row] = i;
    axes[product_.column] = j;
    axes[product_.depth] = k;
    return axes;
  }

  /// One of the statement's values that does not depend on both the row and the column.
  Value* compute(Value* value, ArrayRef<Value*> axes, std::map<Value*, Value*>& done) {
    if (isa<Constant>(value))
      return value;
    if (auto found = done.find(value); found != done.end())
      return found->second;
    if (auto* argument = dyn_cast<Argument>(value))
      return done[value] = frame_.argument(unit_, unit_.operands[argument->getArgNo()], axes);
    SmallVector<Value*> operands;
    for (Value* operand : cast<Instruction>(value)->operands())
      operands.push_back(compute(operand, axes, done));
    Instruction* copy = builder_.Insert(cast<Instruction>(value)->clone());
    for (auto [index, operand] : enumerate(operands))
      copy->setOperand(index, operand);
    return done[value] = copy;
  }

  /// The panel that starts at `first`, in a block that holds `block`.
  Value* panel_at(unsigned side, Range block, Value* first) {
    Value* before = builder_.CreateMul(builder_.CreateSub(first, block.first), frame_.length(depths_));
    return builder_.CreatePtrAdd(side == row ? row_panels_ : column_panels_,
                                 builder_.CreateMul(before, frame_.word(bytes_of(values_of(side)))));
  }

  Value* at_depth(unsigned side, Value* panel, Value* k) {
    return builder_.CreatePtrAdd(panel,
                                 builder_.CreateMul(builder_.CreateSub(k, depths_.first),
                                                    frame_.word(width_of(side) * bytes_of(values_of(side)))));
  }

  /// Fills one depth of one panel.
  void pack_run(unsigned side, const Plane& needed, Value* first, Value* k, Value* to) {
    ArrayRef<Value*> values = values_of(side);
    long width = width_of(side);
    auto compute_all = [&](Value* at) {
      std::map<Value*, Value*> done;
      SmallVector<Value*> axes = side == row ? point(at, frame_.word(0), k) : point(frame_.word(0), at, k);
      return map_to_vector(values, [&](Value* value) { return compute(value, axes, done); });
    };
    auto store = [&](ArrayRef<Value*> results, Value* position) {
      for (auto [index, result] : enumerate(results)) {
        Value* start = builder_.CreatePtrAdd(to, frame_.word(width * bytes_of(values.take_front(index))));
        builder_.CreateAlignedStore(result, builder_.CreateGEP(result->getType(), start, position), Align(1));
      }
    };
    auto whole = [&] {
      SmallVector<SmallVector<Value*>> results;
      for (long u = 0; u < width; ++u)
        results.push_back(compute_all(frame_.add(first, u)));
      for (auto [u, own] : enumerate(results))
        store(own, frame_.word(static_cast<long>(u)));
    };
    emit_if(builder_, needed.has_run(first, width, k), whole, [&] {
      builder_.CreateMemSet(to, builder_.getInt8(0), width * bytes_of(values), Align(1));
      rolled(width, [&](Value* u) {
        Value* at = builder_.CreateNSWAdd(first, u);
        emit_if(builder_, needed.has(at, k), [&] { store(compute_all(at), u); });
      });
    });
  }

  void pack(unsigned side, Range block) {
    Plane needed(frame_, without(side == row ? column : row));
    auto one = [&](Value* first, Value* k) {
      pack_run(side, needed, first, k, at_depth(side, panel_at(side, block, first), k));
    };
    unsigned axis = side == row ? product_.row : product_.column;
    bool runs_across = any_of(unit_.used, [&](unsigned a) {
      return !product_.cell_of.contains(a) && unit_.strides[a][axis] == Stride::unit;
    });
    if (runs_across)
      frame_.loop(depths_, 1, [&](Value* k) {
        frame_.loop(block, width_of(side), [&](Value* first) { one(first, k); });
      });
    else
      frame_.loop(block, width_of(side),
                  [&](Value* first) { frame_.loop(depths_, 1, [&](Value* k) { one(first, k); }); });
  }

  /// A short loop for a rare case, which is not worth more code.
  void rolled(long trips, function_ref<void(Value*)> body) {
    Value* counter = nullptr;
    frame_.loop({frame_.word(0), frame_.word(trips - 1)}, 1, [&](Value* value) { body(counter = value); });
    mark_loop(counter, "llvm.loop.disable_nonforced");
  }

  void run_kernel(Value* i, Value* j, Range depths, Value* rows, Value* columns) {
    Plane inside(frame_, elements_);
    Value* direct = inside.has_run(i, product_.rows, j);
    direct =
        builder_.CreateAnd(direct, inside.has_run(i, product_.rows, frame_.add(j, product_.columns - 1)));
    auto address = [&](unsigned access, Value* at_row, Value* at_column) {
      return frame_.address(unit_.accesses[access], point(at_row, at_column, depths.first));
    };
    auto size_of = [&](unsigned access) {
      return static_cast<long>(unit_.accesses[access].type->getScalarSizeInBits() / 8);
    };
    auto step_to = [&](unsigned access, long down, long right) {
      Value* to = address(access, frame_.add(i, down), frame_.add(j, right));
      return builder_.CreatePtrDiff(builder_.getInt8Ty(), to, address(access, i, j));
    };
    for (unsigned access : product_.cells)
      direct = builder_.CreateAnd(direct,
                                  builder_.CreateICmpEQ(step_to(access, 0, 1), frame_.word(size_of(access))));

    SmallVector<Value*> arguments{frame_.length(depths), at_depth(row, rows, depths.first),
                                  at_depth(column, columns, depths.first)};
    std::map<unsigned, Value*> copies; // By cell.
    for (auto [cell, access] : enumerate(product_.cells)) {
      copies[cell] = new_local(builder_, unit_.accesses[access].type, product_.rows * product_.columns);
      arguments.push_back(builder_.CreateSelect(direct, address(access, i, j), copies[cell]));
      arguments.push_back(builder_.CreateSelect(direct, step_to(access, 1, 0),
                                                frame_.word(product_.columns * size_of(access))));
    }
    std::map<Value*, Value*> done;
    for (Value* constant : product_.constants)
      arguments.push_back(compute(constant, point(i, j, depths.first), done));

    auto copy = [&](bool out) {
      for (auto [cell, access] : enumerate(product_.cells))
        if (!out)
          builder_.CreateMemSet(copies[cell], builder_.getInt8(0),
                                product_.rows * product_.columns * size_of(access), Align(1));
      rolled(product_.rows, [&](Value* down) {
        rolled(product_.columns, [&](Value* right) {
          Value* at_row = builder_.CreateNSWAdd(i, down);
          Value* at_column = builder_.CreateNSWAdd(j, right);
          Value* index = builder_.CreateAdd(builder_.CreateMul(down, frame_.word(product_.columns)), right);
          emit_if(builder_, inside.has(at_row, at_column), [&] {
            for (auto [access, cell] : product_.cell_of) {
              if (unit_.accesses[access].writes != out)
                continue;
              Type* type = unit_.accesses[access].type;
              Value* ends[] = {address(access, at_row, at_column),
                               builder_.CreateGEP(type, copies[cell], index)};
              builder_.CreateAlignedStore(builder_.CreateAlignedLoad(type, ends[out], Align(1)), ends[!out],
                                          Align(1));
            }
          });
        });
      });
    };
    emit_if(builder_, direct, {}, [&] { copy(false); });
    builder_.CreateCall(kernel_, arguments);
    emit_if(builder_, direct, {}, [&] { copy(true); });
  }

  /// The depths of the block that every element of the tile has. A polyhedron has what its corners have.
  Range common_depths(Value* i, Value* j) {
    isl::set bounds =
        isl::manage(isl_set_drop_constraints_not_involving_dims(domain_.copy(), isl_dim_set, depth, 1));
    Range common = depths_;
    for (long down : {0U, product_.rows - 1})
      for (long right : {0U, product_.columns - 1}) {
        frame_.bind("u0", frame_.add(i, down));
        frame_.bind("u1", frame_.add(j, right));
        Range own = frame_.range(bind_leading(bounds, 2, "u"));
        common = {frame_.max(common.first, own.first), frame_.min(common.last, own.last)};
      }
    return common;
  }

  void ragged_tile(Value* i, Value* j, Value* rows, Value* columns) {
    Range common = common_depths(i, j);
    Value* some = builder_.CreateICmpSLE(common.first, common.last);
    Value* end = builder_.CreateSelect(some, frame_.add(common.first, -1), depths_.last);
    Value* restart = frame_.add(builder_.CreateSelect(some, common.last, depths_.last), 1);
    rolled(2, [&](Value* phase) {
      Value* before = builder_.CreateIsNull(phase);
      Range own{builder_.CreateSelect(before, depths_.first, restart),
                builder_.CreateSelect(before, end, depths_.last)};
      for (auto [offset, value] : enumerate(std::array{i, j, own.first, own.last}))
        frame_.known.counters[node_.dimensions[row].counter + offset] = value;
      emit_if(builder_, builder_.CreateICmpSLE(own.first, own.last),
              [&] { emit_node(frame_, node_.children[0]); });
      emit_if(builder_, builder_.CreateAnd(before, some), [&] { run_kernel(i, j, common, rows, columns); });
    });
  }

  void tile(Value* i, Value* j, Value* rows, Value* columns) {
    frame_.bind("t0", i);
    frame_.bind("t1", j);
    isl::set touched =
        within(within(elements_, row, name("t", 0), product_.rows), column, name("t", 1), product_.columns);
    emit_if(builder_, frame_.contains(touched.params().remove_divs()), [&] {
      if (node_.children.empty())
        run_kernel(i, j, depths_, rows, columns);
      else
        ragged_tile(i, j, rows, columns);
    });
  }

  Frame& frame_;
  IRBuilder<>& builder_;
  const Node& node_;
  const Product& product_;
  const Unit& unit_;
  isl::set domain_;
  isl::set elements_;        // { [row, column] }
  SmallVector<Value*> axes_; // Those that stand still.
  Function* kernel_ = nullptr;
  Value* row_panels_ = nullptr;
  Value* column_panels_ = nullptr;
  Range depths_; // Of the present block.
};

} // namespace

void emit_product(Frame& frame, const Node& node) {
  ProductEmitter(frame, node).run();
}

} // namespace perch::compiler::cpu
