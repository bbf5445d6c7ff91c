#include "daemon/compiler/emit/device/moves.h"

#include "daemon/compiler/emit/device/coordinates.h"

using namespace llvm;

namespace perch::compiler {
namespace {

Value* element_at(IRBuilder<>& builder, Type* type, Value* base, long offset) {
  return builder.CreateGEP(type, base, ConstantInt::getSigned(builder.getInt64Ty(), offset));
}

long offset_of(const Move& move) {
  return move.subscripts.back().constant;
}

Row& row_of(std::vector<Row>& rows, Move move) {
  move.subscripts.back().constant = 0;
  auto same = find_if(rows, [&](const Row& row) {
    return row.start.array == move.array && row.start.stage == move.stage &&
           row.start.subscripts == move.subscripts;
  });
  return same == rows.end() ? rows.emplace_back(move) : *same;
}

std::vector<Row> rows_of(const DeviceFunction& f, ArrayRef<Move> moves, ArrayRef<long> multiples) {
  std::vector<Row> rows;
  for (const Move& move : moves)
    row_of(rows, move).offsets.insert(offset_of(move));
  for (Row& row : rows) {
    unsigned size = size_of(*row.start.type);
    unsigned longest = vector_length(size);
    if (!row.start.stage)
      longest = std::clamp(f.plan.placements[row.start.array].info.alignment / size, 1U, longest);
    row.runs = runs_over(row.offsets, row.start.subscripts.back().multiple(multiples), longest);
  }
  return rows;
}

Value* address_of(DeviceFunction& f, const Move& move, bool mask) {
  if (move.stage)
    return stage_address(f, *move.stage, evaluate(f, move.subscripts.front(), within_tile));
  SmallVector<Integer> subscripts;
  for (const Affine& subscript : move.subscripts)
    subscripts.push_back(evaluate(f, subscript, of_thread));
  return f.address(move.array, subscripts, mask);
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

Loads::Loads(DeviceFunction& function, ArrayRef<Move> moves, ArrayRef<long> multiples)
    : f_(function), rows_(rows_of(function, moves, multiples)) {}

void Loads::load(ArrayRef<Move> moves) {
  for (const Move& move : moves) {
    Row& row = row_of(rows_, move);
    long offset = offset_of(move);
    if (!row.address)
      row.address = address_of(f_, row.start, false);
    if (!row.values.contains(offset)) {
      Run run = *find_if(row.runs, [&](Run own) { return offset < own.first + own.length; });
      for (Value* value : load_run(f_.builder, row.start.type, row.address, run))
        row.values[run.first++] = value;
    }
    f_.builder.CreateStore(row.values[offset], move.local);
  }
}

void load_all(DeviceFunction& f, ArrayRef<Move> moves, ArrayRef<long> multiples) {
  Loads(f, moves, multiples).load(moves);
}

void store_all(DeviceFunction& f, ArrayRef<Move> moves, ArrayRef<long> multiples) {
  std::vector<Row> rows = rows_of(f, moves, multiples);
  for (const Move& move : moves) {
    Row& row = row_of(rows, move);
    row.values[offset_of(move)] = f.builder.CreateLoad(row.start.type, move.local);
  }
  for (Row& row : rows) {
    Value* base = address_of(f, row.start, false);
    Value* marks = f.plan.placements[row.start.array].info.masked ? address_of(f, row.start, true) : nullptr;
    for (Run run : row.runs) {
      SmallVector<Value*> values;
      for (long offset = run.first; offset < run.first + run.length; ++offset) {
        values.push_back(row.values[offset]);
        if (marks)
          store_run(f.builder, {f.builder.getInt8(1)}, marks, offset);
      }
      store_run(f.builder, values, base, run.first);
    }
  }
}

} // namespace perch::compiler
