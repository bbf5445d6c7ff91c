#include "daemon/compiler/emit/device/moves.h"

#include "daemon/compiler/emit/device/coordinates.h"

using namespace llvm;

namespace perch::compiler {
namespace {

unsigned size_of(const Type& type) {
  return type.getPrimitiveSizeInBits() / 8;
}

Value* element_at(IRBuilder<>& builder, Type* type, Value* base, long offset) {
  return builder.CreateGEP(type, base, ConstantInt::getSigned(builder.getInt64Ty(), offset));
}

/// Moves whose elements differ only by a constant in their last subscript.
struct Row {
  Move start; // With zero for that constant.
  std::multimap<long, Value*> locals;

  std::vector<Run> runs(const DeviceFunction& f, ArrayRef<long> multiples) const {
    unsigned size = size_of(*start.type);
    unsigned longest = vector_length(size);
    if (!start.stage)
      longest = std::clamp(f.plan.placements[start.array].info.alignment / size, 1U, longest);
    auto offsets = make_first_range(locals);
    return runs_over({offsets.begin(), offsets.end()}, start.subscripts.back().multiple(multiples), longest);
  }

  Value* address(DeviceFunction& f, bool mask) const {
    if (start.stage)
      return stage_address(f, *start.stage, evaluate(f, start.subscripts.front(), within_tile));
    SmallVector<Integer> subscripts;
    for (const Affine& subscript : start.subscripts)
      subscripts.push_back(evaluate(f, subscript, of_thread));
    return f.address(start.array, subscripts, mask);
  }
};

std::vector<Row> rows_of(ArrayRef<Move> moves) {
  std::vector<Row> rows;
  for (Move move : moves) {
    long offset = std::exchange(move.subscripts.back().constant, 0);
    auto same = find_if(rows, [&](const Row& row) {
      return row.start.array == move.array && row.start.stage == move.stage &&
             row.start.subscripts == move.subscripts;
    });
    (same == rows.end() ? rows.emplace_back(move) : *same).locals.emplace(offset, move.local);
  }
  return rows;
}

} // namespace

std::vector<Affine> shifted(std::vector<Affine> subscripts, ArrayRef<long> distance) {
  for (Affine& subscript : subscripts)
    subscript.constant = subscript.at(distance);
  return subscripts;
}

Value* stage_address(DeviceFunction& f, const Stage& stage, Integer position) {
  Value* first = f.builder.CreateConstGEP1_32(f.builder.getInt8Ty(), f.shared_memory(), stage.offset);
  return f.builder.CreateGEP(stage.type, first, f.expressions.widen(position, position.magnitude));
}

SmallVector<Value*> load_run(IRBuilder<>& builder, Type* type, Value* base, Run run) {
  Value* address = element_at(builder, type, base, run.first);
  Align alignment(std::uint64_t{run.length} * size_of(*type));
  if (run.length == 1)
    return {builder.CreateAlignedLoad(type, address, alignment)};
  Value* vector = builder.CreateAlignedLoad(FixedVectorType::get(type, run.length), address, alignment);
  SmallVector<Value*> values;
  for (unsigned i = 0; i < run.length; ++i)
    values.push_back(builder.CreateExtractElement(vector, i));
  return values;
}

void store_run(IRBuilder<>& builder, ArrayRef<Value*> values, Value* base, long first) {
  Type* type = values.front()->getType();
  Value* whole = values.front();
  if (values.size() > 1) {
    whole = PoisonValue::get(FixedVectorType::get(type, values.size()));
    for (auto [i, value] : enumerate(values))
      whole = builder.CreateInsertElement(whole, value, i);
  }
  builder.CreateAlignedStore(whole, element_at(builder, type, base, first),
                             Align(values.size() * size_of(*type)));
}

void load_all(DeviceFunction& f, ArrayRef<Move> moves, ArrayRef<long> multiples) {
  for (const Row& row : rows_of(moves)) {
    Value* base = row.address(f, false);
    for (Run run : row.runs(f, multiples))
      for (auto [i, value] : enumerate(load_run(f.builder, row.start.type, base, run)))
        for (auto [offset, local] : make_range(row.locals.equal_range(run.first + static_cast<long>(i))))
          f.builder.CreateStore(value, local);
  }
}

void store_all(DeviceFunction& f, ArrayRef<Move> moves, ArrayRef<long> multiples) {
  for (const Row& row : rows_of(moves)) {
    Value* base = row.address(f, false);
    Value* marks = f.plan.placements[row.start.array].info.masked ? row.address(f, true) : nullptr;
    for (Run run : row.runs(f, multiples)) {
      SmallVector<Value*> values;
      for (long offset = run.first; offset < run.first + run.length; ++offset) {
        values.push_back(f.builder.CreateLoad(row.start.type, row.locals.find(offset)->second));
        if (marks)
          store_run(f.builder, {f.builder.getInt8(1)}, marks, offset);
      }
      store_run(f.builder, values, base, run.first);
    }
  }
}

} // namespace perch::compiler
