// The kernel of a product: the statement's own instructions, on vectors, for a tile that stays in registers.
// Each lane is one element, and takes the depths in order, so the results are the original's bit for bit.

#include "daemon/compiler/cpu/emit.h"
#include "daemon/compiler/cpu/statements.h"
#include "daemon/compiler/nest/open_function.h"

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr unsigned fixed_parameters = 3;
constexpr unsigned unrolled_depths = 4;

SmallVector<Type*> parameters_of(LLVMContext& context, const Product& product) {
  Type* word = Type::getInt64Ty(context);
  Type* pointer = PointerType::getUnqual(context);
  SmallVector<Type*> types{word, pointer, pointer};
  for (std::size_t cell = 0; cell < product.cells.size(); ++cell)
    types.append({pointer, word});
  for (const Value* constant : product.constants)
    types.push_back(constant->getType());
  return types;
}

class TileEmitter {
public:
  TileEmitter(Output& output, const Product& product)
      : product_(product), unit_(output.model.units[product.unit]),
        frame_(output, "perch.cpu.tile", Type::getVoidTy(output.module.getContext()),
               parameters_of(output.module.getContext(), product)),
        builder_(frame_.builder) {}

  Function* run() {
    Function& function = *frame_.function;
    function.addFnAttr("min-legal-vector-width", std::to_string(8 * frame_.model.machine.vector_bytes));
    for (auto [index, constant] : enumerate(product_.constants))
      vectors_[constant] = builder_.CreateVectorSplat(
          product_.lanes, function.getArg(fixed_parameters + 2 * product_.cells.size() + index));
    for_each_register([&](unsigned cell, unsigned row, unsigned column, Type* type) {
      Value* own = registers_[{cell, row, column}] = new_local(builder_, type);
      if (is_accessed(cell, false))
        builder_.CreateStore(builder_.CreateAlignedLoad(type, address(cell, row, column), Align(1)), own);
      // The tile below comes next, and cannot start until its elements are there.
      if (column == 0)
        for (Value* end :
             {address(cell, row + product_.rows, 0),
              builder_.CreatePtrAdd(address(cell, row + product_.rows, product_.columns), frame_.word(-1))})
          builder_.CreateIntrinsic(Intrinsic::prefetch, {builder_.getPtrTy()},
                                   {end, builder_.getInt32(0), builder_.getInt32(3), builder_.getInt32(1)});
    });

    Value* counter = nullptr;
    Value* last = frame_.max(frame_.add(function.getArg(0), -1), frame_.word(0));
    frame_.loop({frame_.word(0), last}, 1, [&](Value* depth) { step(counter = depth); });
    mark_loop(counter, "llvm.loop.unroll.count", ConstantAsMetadata::get(builder_.getInt32(unrolled_depths)));

    for_each_register([&](unsigned cell, unsigned row, unsigned column, Type* type) {
      if (is_accessed(cell, true))
        builder_.CreateAlignedStore(builder_.CreateLoad(type, registers_.at({cell, row, column})),
                                    address(cell, row, column), Align(1));
    });
    builder_.CreateRetVoid();
    return frame_.finish();
  }

private:
  Type* vector_type(Type* lane) const { return FixedVectorType::get(lane, product_.lanes); }

  bool is_accessed(unsigned cell, bool writes) const {
    return any_of(product_.cell_of, [&](auto entry) {
      return entry.second == cell && unit_.accesses[entry.first].writes == writes;
    });
  }

  void
  for_each_register(function_ref<void(unsigned cell, unsigned row, unsigned column, Type*)> visit) const {
    for (auto [cell, access] : enumerate(product_.cells))
      for (unsigned row = 0; row < product_.rows; ++row)
        for (unsigned column = 0; column < product_.columns; column += product_.lanes)
          visit(cell, row, column, vector_type(unit_.accesses[access].type));
  }

  Value* address(unsigned cell, unsigned row, unsigned column) {
    Value* pitch = frame_.function->getArg(fixed_parameters + 2 * cell + 1);
    Value* start = builder_.CreatePtrAdd(frame_.function->getArg(fixed_parameters + 2 * cell),
                                         builder_.CreateMul(pitch, frame_.word(row)));
    return builder_.CreateConstGEP1_64(unit_.accesses[product_.cells[cell]].type, start, column);
  }

  /// For each depth, a panel has `width` of the first value, then as many of the second, and so on.
  Value* in_panel(unsigned panel, ArrayRef<Value*> values, unsigned index, long width, Value* depth,
                  unsigned position) {
    Value* start = builder_.CreatePtrAdd(frame_.function->getArg(panel),
                                         builder_.CreateMul(depth, frame_.word(width * bytes_of(values))));
    return builder_.CreatePtrAdd(
        start, frame_.word(width * bytes_of(values.take_front(index)) + position * bytes_of(values[index])));
  }

  void step(Value* depth) {
    std::map<std::pair<Value*, unsigned>, Value*> columns;
    for (auto [index, value] : enumerate(product_.column_values))
      for (unsigned column = 0; column < product_.columns; column += product_.lanes)
        columns[{value, column}] = builder_.CreateAlignedLoad(
            vector_type(value->getType()),
            in_panel(2, product_.column_values, index, product_.columns, depth, column), Align(1));
    for (unsigned row = 0; row < product_.rows; ++row) {
      for (auto [index, value] : enumerate(product_.row_values))
        vectors_[value] = builder_.CreateVectorSplat(
            product_.lanes,
            builder_.CreateAlignedLoad(value->getType(),
                                       in_panel(1, product_.row_values, index, product_.rows, depth, row),
                                       Align(1)));
      for (unsigned column = 0; column < product_.columns; column += product_.lanes) {
        for (Value* value : product_.column_values)
          vectors_[value] = columns.at({value, column});
        update(row, column);
      }
    }
  }

  void update(unsigned row, unsigned column) {
    auto vector_of = [&](Value* value) {
      return isa<Constant>(value) ? builder_.CreateVectorSplat(product_.lanes, value) : vectors_.at(value);
    };
    for (Instruction& instruction : drop_end(unit_.function->front())) {
      if (product_.sides.at(&instruction) != Side::both)
        continue;
      Value* pointer = getLoadStorePointerOperand(&instruction);
      if (!pointer) {
        vectors_[&instruction] = widen(builder_, instruction, product_.lanes, vector_of);
        continue;
      }
      unsigned access = unit_.operands[cast<Argument>(pointer)->getArgNo()].index;
      Value* own = registers_.at({product_.cell_of.at(access), row, column});
      if (auto* store = dyn_cast<StoreInst>(&instruction))
        builder_.CreateStore(vector_of(store->getValueOperand()), own);
      else
        vectors_[&instruction] = builder_.CreateLoad(vector_type(instruction.getType()), own);
    }
  }

  const Product& product_;
  const Unit& unit_;
  Frame frame_;
  IRBuilder<>& builder_;
  std::map<std::array<unsigned, 3>, Value*> registers_; // By cell, row and first column.
  std::map<const Value*, Value*> vectors_;              // By the statement's value.
};

} // namespace

Function* emit_register_tile(Output& output, const Product& product) {
  return TileEmitter(output, product).run();
}

} // namespace perch::compiler::cpu
