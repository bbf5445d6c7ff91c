#include "examples/matrix/operators.h"

#include "examples/matrix/runtime.h"

#include <map>

namespace matrix {
namespace {

using llvm::CmpInst;

constexpr unsigned exact_bits = 53; // A double holds every whole number below 2 to this power.

struct Comparison {
  CmpInst::Predicate of_integers;
  CmpInst::Predicate of_doubles;
};

const std::map<std::string, Comparison> comparisons{
    {"==", {CmpInst::ICMP_EQ, CmpInst::FCMP_OEQ}}, {"!=", {CmpInst::ICMP_NE, CmpInst::FCMP_UNE}},
    {"<", {CmpInst::ICMP_SLT, CmpInst::FCMP_OLT}}, {"<=", {CmpInst::ICMP_SLE, CmpInst::FCMP_OLE}},
    {">", {CmpInst::ICMP_SGT, CmpInst::FCMP_OGT}}, {">=", {CmpInst::ICMP_SGE, CmpInst::FCMP_OGE}}};

std::optional<Number> apply_to_integers(Emitter& emit, const std::string& symbol, Number a, Number b) {
  const unsigned sum_bits = std::max(a.bits, b.bits) + 1;
  if (comparisons.contains(symbol))
    return Number{emit.as_double(emit.CreateICmp(comparisons.at(symbol).of_integers, a.value, b.value))};
  if (symbol == "+" && sum_bits <= exact_bits)
    return Number{emit.CreateNSWAdd(a.value, b.value), sum_bits};
  if (symbol == "-" && sum_bits <= exact_bits)
    return Number{emit.CreateNSWSub(a.value, b.value), sum_bits};
  if (symbol == "*" && a.bits + b.bits <= exact_bits)
    return Number{emit.CreateNSWMul(a.value, b.value), a.bits + b.bits};
  return std::nullopt;
}

llvm::Value* apply_to_doubles(Emitter& emit, const std::string& symbol, llvm::Value* a, llvm::Value* b) {
  if (comparisons.contains(symbol))
    return emit.as_double(emit.CreateFCmp(comparisons.at(symbol).of_doubles, a, b));
  switch (symbol.back()) {
  case '+':
    return emit.CreateFAdd(a, b);
  case '-':
    return emit.CreateFSub(a, b);
  case '*':
    return emit.CreateFMul(a, b);
  case '/':
    return emit.CreateFDiv(a, b);
  case '^':
    return b == emit.as_double(emit.getInt64(2)) ? emit.CreateFMul(a, a)
                                                 : emit.CreateBinaryIntrinsic(llvm::Intrinsic::pow, a, b);
  default:
    llvm::Value* first = emit.is_true(a);
    llvm::Value* second = emit.is_true(b);
    return emit.as_double(symbol == "&" ? emit.CreateAnd(first, second) : emit.CreateOr(first, second));
  }
}

void check_shapes(Emitter& emit, llvm::Value* fit, const std::string& name, const Matrix& a,
                  const Matrix& b) {
  emit.check(fit, "the operands of " + name + " do not fit: $x$ and $x$",
             {a.rows, a.columns, b.rows, b.columns});
}

/// As a textbook has it. Tiling it, and finding the threads, is left to Perch.
Matrix product(Emitter& emit, const Matrix& left, const Matrix& right) {
  check_shapes(emit, emit.CreateICmpEQ(left.columns, right.rows), "*", left, right);
  const Matrix a = emit.stored(left);
  const Matrix b = emit.stored(right);
  return emit.copy({a.rows, b.columns, [&](llvm::Value* row, llvm::Value* column) {
                      return emit.sum(a.columns, [&](llvm::Value* k) {
                        llvm::Value* first = a.element(row, k);
                        return emit.CreateFMul(first, b.element(k, column));
                      });
                    }});
}

/// From 0.
llvm::Value* checked_index(Emitter& emit, const std::string& name, const Matrix& matrix, const char* role,
                           Number subscript, llvm::Value* extent) {
  llvm::Value* index = emit.as_integer(subscript, "a subscript");
  llvm::Value* above = emit.CreateICmpSGE(index, emit.getInt64(1));
  emit.check(emit.CreateAnd(above, emit.CreateICmpSLE(index, extent)),
             std::string(role) + " $ is out of bounds: " + name + " is $x$",
             {index, matrix.rows, matrix.columns});
  return emit.CreateNSWSub(index, emit.getInt64(1));
}

} // namespace

Value map_elements(Emitter& emit, const Value& operand,
                   const std::function<llvm::Value*(llvm::Value*)>& apply) {
  if (const auto* number = std::get_if<Number>(&operand))
    return Number{apply(emit.as_double(number->value))};
  const auto& matrix = std::get<Matrix>(operand);
  return Matrix{matrix.rows, matrix.columns,
                [=](llvm::Value* row, llvm::Value* column) { return apply(matrix.element(row, column)); }};
}

Value zip_elements(Emitter& emit, const std::string& name, const Value& left, const Value& right,
                   const Combine& combine) {
  if (const auto* number = std::get_if<Number>(&left))
    return map_elements(emit, right, std::bind_front(combine, emit.as_double(number->value)));
  if (const auto* number = std::get_if<Number>(&right))
    return map_elements(
        emit, left, [combine, b = emit.as_double(number->value)](llvm::Value* a) { return combine(a, b); });
  const auto& a = std::get<Matrix>(left);
  const auto& b = std::get<Matrix>(right);
  llvm::Value* same_rows = emit.CreateICmpEQ(a.rows, b.rows);
  check_shapes(emit, emit.CreateAnd(same_rows, emit.CreateICmpEQ(a.columns, b.columns)), name, a, b);
  return Matrix{a.rows, a.columns, [=](llvm::Value* row, llvm::Value* column) {
                  llvm::Value* first = a.element(row, column);
                  return combine(first, b.element(row, column));
                }};
}

Value apply_unary(Emitter& emit, const std::string& symbol, const Value& operand) {
  const auto* number = std::get_if<Number>(&operand);
  if (symbol == "!")
    return map_elements(emit, operand,
                        [&emit](llvm::Value* x) { return emit.as_double(emit.CreateNot(emit.is_true(x))); });
  if (symbol == "-" && number != nullptr && number->bits > 0)
    return Number{emit.CreateNSWNeg(number->value), number->bits};
  if (symbol == "-")
    return map_elements(emit, operand, [&emit](llvm::Value* x) { return emit.CreateFNeg(x); });
  if (number != nullptr)
    return operand;
  const auto& matrix = std::get<Matrix>(operand);
  return Matrix{matrix.columns, matrix.rows,
                [=](llvm::Value* i, llvm::Value* j) { return matrix.element(j, i); }};
}

Value apply_binary(Emitter& emit, const std::string& symbol, const Value& left, const Value& right) {
  const auto* a = std::get_if<Number>(&left);
  const auto* b = std::get_if<Number>(&right);
  if (a != nullptr && b != nullptr && a->bits > 0 && b->bits > 0)
    if (const std::optional<Number> whole = apply_to_integers(emit, symbol, *a, *b))
      return *whole;
  if (symbol == "*" && a == nullptr && b == nullptr)
    return product(emit, std::get<Matrix>(left), std::get<Matrix>(right));
  const Value first = symbol == "^" ? emit.as_number(left) : left;
  const Value second = symbol == "^" || symbol == "/" ? emit.as_number(right) : right;
  return zip_elements(emit, symbol, first, second, [&emit, symbol](llvm::Value* x, llvm::Value* y) {
    return apply_to_doubles(emit, symbol, x, y);
  });
}

Range make_range(Emitter& emit, Number first, Number step, Number last) {
  const auto* stride = llvm::dyn_cast<llvm::ConstantInt>(step.value);
  if (first.bits > 0 && last.bits > 0 && stride != nullptr && !stride->isZero()) {
    llvm::Value* span = emit.CreateNSWAdd(emit.CreateNSWSub(last.value, first.value), step.value);
    return {stride->isOne() ? span : emit.CreateSDiv(span, step.value), [=, &emit](llvm::Value* turn) {
              return Number{emit.CreateNSWAdd(first.value, emit.CreateNSWMul(turn, step.value)),
                            std::max(first.bits, last.bits)};
            }};
  }

  llvm::Value* start = emit.as_double(first.value);
  llvm::Value* by = emit.as_double(step.value);
  // 0:0.1:0.3 has four elements, though 0.3 / 0.1 is just under 3.
  llvm::Value* steps = emit.CreateFDiv(emit.CreateFSub(emit.as_double(last.value), start), by);
  steps =
      emit.CreateUnaryIntrinsic(llvm::Intrinsic::floor, emit.CreateFAdd(steps, emit.constant(1e-10).value));
  llvm::Value* count = emit.CreateFAdd(steps, emit.as_double(emit.getInt64(1)));
  count = emit.CreateSelect(emit.is_true(by), count, emit.as_double(emit.getInt64(0)));
  emit.check(emit.CreateFCmpOLT(count, emit.as_double(emit.getInt64(1ULL << size_bits))),
             "a range cannot have $ elements", count);
  count = emit.CreateSExt(emit.CreateIntrinsic(emit.getInt32Ty(), llvm::Intrinsic::fptosi_sat, {count}),
                          emit.getInt64Ty());
  if (first.bits > 0 && first.bits < exact_bits && stride != nullptr && step.bits + size_bits < exact_bits)
    return {count, [=, &emit](llvm::Value* turn) {
              return Number{emit.CreateNSWAdd(first.value, emit.CreateNSWMul(turn, step.value)),
                            std::max(first.bits, step.bits + size_bits) + 1};
            }};
  return {count, [=, &emit](llvm::Value* turn) {
            return Number{emit.CreateFAdd(start, emit.CreateFMul(emit.as_double(turn), by))};
          }};
}

llvm::Value* element_address(Emitter& emit, const std::string& name, const Matrix& stored,
                             const Subscripts& subscripts) {
  if (subscripts.size() == 1)
    return emit.CreateInBoundsGEP(
        emit.getDoubleTy(), stored.data,
        checked_index(emit, name, stored, "element", *subscripts[0], emit.count(stored)));
  llvm::Value* row = checked_index(emit, name, stored, "row", *subscripts[0], stored.rows);
  return emit.address(stored, row,
                      checked_index(emit, name, stored, "column", *subscripts[1], stored.columns));
}

Value apply_subscripts(Emitter& emit, const std::string& name, const Matrix& stored,
                       const Subscripts& subscripts) {
  if (subscripts.front() && subscripts.back())
    return Number{emit.CreateLoad(emit.getDoubleTy(), element_address(emit, name, stored, subscripts))};
  llvm::Value* one = emit.getInt64(1);
  if (subscripts.size() == 1)
    return emit.in_memory(stored.data, emit.count(stored), one);
  if (subscripts[0]) {
    llvm::Value* row = checked_index(emit, name, stored, "row", *subscripts[0], stored.rows);
    return Matrix{one, stored.columns,
                  [=](llvm::Value*, llvm::Value* column) { return stored.element(row, column); }};
  }
  if (subscripts[1]) {
    llvm::Value* column = checked_index(emit, name, stored, "column", *subscripts[1], stored.columns);
    return Matrix{stored.rows, one,
                  [=](llvm::Value* row, llvm::Value*) { return stored.element(row, column); }};
  }
  return stored;
}

} // namespace matrix
