#include "examples/matrix/emitter.h"

#include "examples/matrix/runtime.h"

#include <llvm/IR/Module.h>

#include <bit>
#include <cmath>

namespace matrix {

using llvm::BasicBlock;

Emitter::Emitter(llvm::Function& function)
    : IRBuilder(BasicBlock::Create(function.getContext(), "", &function)) {}

BasicBlock* Emitter::new_block() {
  return BasicBlock::Create(getContext(), "", GetInsertBlock()->getParent());
}

llvm::Value* Emitter::new_local(llvm::Type* type) {
  BasicBlock& entry = GetInsertBlock()->getParent()->getEntryBlock();
  llvm::IRBuilder<> at_entry(&entry, entry.begin());
  llvm::Value* local = at_entry.CreateAlloca(type);
  at_entry.CreateStore(llvm::Constant::getNullValue(type), local);
  return local;
}

llvm::CallInst* Emitter::call_runtime(llvm::StringRef name, llvm::Type* result,
                                      llvm::ArrayRef<llvm::Value*> arguments) {
  std::vector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments)
    types.push_back(argument->getType());
  llvm::FunctionType* type = llvm::FunctionType::get(result, types, false);
  return CreateCall(GetInsertBlock()->getModule()->getOrInsertFunction(("matrix." + name).str(), type),
                    arguments);
}

// Perch proves before a nest starts that none of its checks can fail, and otherwise runs it as it is written.
// All that it needs from here is that the failing side never returns.
void Emitter::check(llvm::Value* condition, const std::string& message,
                    llvm::ArrayRef<llvm::Value*> numbers) {
  if (condition == getTrue())
    return;
  BasicBlock* failed = new_block();
  BasicBlock* passed = new_block();
  CreateCondBr(condition, passed, failed);
  SetInsertPoint(failed);
  std::vector<llvm::Value*> arguments{getInt32(line), CreateGlobalString(message)};
  for (std::size_t i = 0; i < 4; ++i)
    arguments.push_back(as_double(i < numbers.size() ? numbers[i] : getInt64(0)));
  llvm::Function* fail = call_runtime("fail", getVoidTy(), arguments)->getCalledFunction();
  fail->setDoesNotReturn();
  fail->addFnAttr(llvm::Attribute::Cold);
  CreateUnreachable();
  SetInsertPoint(passed);
}

void Emitter::loop(llvm::Value* count, const std::function<void(llvm::Value*, BasicBlock*)>& body) {
  BasicBlock* before = GetInsertBlock();
  BasicBlock* test = new_block();
  BasicBlock* inside = new_block();
  BasicBlock* after = new_block();
  CreateBr(test);
  SetInsertPoint(test);
  llvm::PHINode* turn = CreatePHI(getInt64Ty(), 2);
  turn->addIncoming(getInt64(0), before);
  CreateCondBr(CreateICmpSLT(turn, count), inside, after);
  SetInsertPoint(inside);
  body(turn, after);
  turn->addIncoming(CreateNSWAdd(turn, getInt64(1)), GetInsertBlock());
  CreateBr(test);
  SetInsertPoint(after);
}

void Emitter::each(llvm::Value* count, const std::function<void(llvm::Value*)>& body) {
  loop(count, [&](llvm::Value* turn, BasicBlock*) { body(turn); });
}

llvm::Value* Emitter::sum(llvm::Value* count, const std::function<llvm::Value*(llvm::Value*)>& term) {
  llvm::Value* total = new_local(getDoubleTy());
  CreateStore(as_double(getInt64(0)), total);
  each(count, [&](llvm::Value* turn) {
    llvm::Value* next = term(turn);
    CreateStore(CreateFAdd(CreateLoad(getDoubleTy(), total), next), total);
  });
  return CreateLoad(getDoubleTy(), total);
}

Number Emitter::constant(double number) {
  if (number != std::floor(number) || std::abs(number) >= std::ldexp(1, size_bits))
    return {llvm::ConstantFP::get(getDoubleTy(), number)};
  const unsigned bits = std::bit_width(static_cast<std::uint64_t>(std::abs(number)) | 1);
  return {getInt64(static_cast<std::int64_t>(number)), bits};
}

llvm::Value* Emitter::as_double(llvm::Value* number) {
  if (number->getType()->isDoubleTy())
    return number;
  return number->getType()->isIntegerTy(1) ? CreateUIToFP(number, getDoubleTy())
                                           : CreateSIToFP(number, getDoubleTy());
}

Number Emitter::as_number(const Value& value) {
  const auto* matrix = std::get_if<Matrix>(&value);
  if (matrix == nullptr)
    return std::get<Number>(value);
  check(CreateICmpEQ(count(*matrix), getInt64(1)), "a number is needed here, not a $x$ matrix",
        {matrix->rows, matrix->columns});
  return {matrix->element(getInt64(0), getInt64(0))};
}

Matrix Emitter::as_matrix(const Value& value) {
  if (const auto* matrix = std::get_if<Matrix>(&value))
    return *matrix;
  llvm::Value* only = as_double(std::get<Number>(value).value);
  return {getInt64(1), getInt64(1), [only](llvm::Value*, llvm::Value*) { return only; }};
}

llvm::Value* Emitter::as_integer(Number number, const std::string& role) {
  if (number.bits > 0)
    return number.value;
  llvm::Value* whole =
      CreateSExt(CreateIntrinsic(getInt32Ty(), llvm::Intrinsic::fptosi_sat, {number.value}), getInt64Ty());
  check(CreateFCmpOEQ(as_double(whole), number.value), role + " must be a whole number below 2^31, not $",
        number.value);
  return whole;
}

llvm::Value* Emitter::is_true(llvm::Value* number) {
  if (const auto* comparison = llvm::dyn_cast<llvm::UIToFPInst>(number)) // Only as_double makes these.
    return comparison->getOperand(0);
  return CreateFCmpUNE(as_double(number), as_double(getInt64(0)));
}

Matrix Emitter::in_memory(llvm::Value* data, llvm::Value* rows, llvm::Value* columns) {
  const Matrix bare{rows, columns, {}, data};
  const auto load = [this, bare](llvm::Value* row, llvm::Value* column) -> llvm::Value* {
    return CreateLoad(getDoubleTy(), address(bare, row, column));
  };
  return {rows, columns, load, data};
}

llvm::Value* Emitter::address(const Matrix& stored, llvm::Value* row, llvm::Value* column) {
  return CreateInBoundsGEP(getDoubleTy(), stored.data, CreateNSWAdd(CreateNSWMul(column, stored.rows), row));
}

Matrix Emitter::allocate(llvm::Value* rows, llvm::Value* columns) {
  llvm::CallInst* data = call_runtime("allocate", getPtrTy(), {getInt32(line), rows, columns});
  data->addRetAttr(llvm::Attribute::NoAlias);
  add_temporary(data);
  return in_memory(data, rows, columns);
}

Matrix Emitter::copy(const Matrix& matrix) {
  Matrix result = allocate(matrix.rows, matrix.columns);
  each(matrix.columns, [&](llvm::Value* column) {
    each(matrix.rows, [&](llvm::Value* row) {
      llvm::Value* element = matrix.element(row, column);
      CreateStore(element, address(result, row, column));
    });
  });
  return result;
}

Matrix Emitter::take(const Matrix& matrix) {
  Matrix owned = llvm::is_contained(temporaries_, matrix.data) ? matrix : copy(matrix);
  std::erase(temporaries_, owned.data);
  return owned;
}

void Emitter::with_temporaries(const std::function<void()>& work) {
  std::vector<llvm::Value*> outer = std::exchange(temporaries_, {});
  work();
  for (llvm::Value* data : std::exchange(temporaries_, std::move(outer)))
    release(data);
}

} // namespace matrix
