#include "examples/matrix/builtins.h"

#include "examples/matrix/error.h"
#include "examples/matrix/operators.h"
#include "examples/matrix/runtime.h"

#include <map>
#include <numbers>

namespace matrix {
namespace {

using Arguments = std::vector<Value>;
namespace intrinsic = llvm::Intrinsic;

struct Builtin {
  std::size_t fewest;
  std::size_t most;
  std::function<Value(Emitter&, const Arguments&)> call;
};

Builtin math(intrinsic::ID function) {
  return {1, 1, [=](Emitter& emit, const Arguments& arguments) {
            return map_elements(emit, arguments[0], [=, &emit](llvm::Value* x) {
              return emit.CreateUnaryIntrinsic(function, x);
            });
          }};
}

Builtin pairwise(const char* name, llvm::Value* (*combine)(Emitter&, llvm::Value*, llvm::Value*)) {
  return {2, 2, [=](Emitter& emit, const Arguments& arguments) {
            return zip_elements(emit, name, arguments[0], arguments[1],
                                std::bind_front(combine, std::ref(emit)));
          }};
}

llvm::Value* modulo(Emitter& emit, llvm::Value* x, llvm::Value* y) {
  llvm::Value* times = emit.CreateUnaryIntrinsic(intrinsic::floor, emit.CreateFDiv(x, y));
  llvm::Value* rest = emit.CreateFSub(x, emit.CreateFMul(times, y));
  return emit.CreateSelect(emit.is_true(y), rest, x);
}

llvm::Value* extent(Emitter& emit, const Value& argument) {
  llvm::Value* size = emit.as_integer(emit.as_number(argument), "a size");
  emit.check(emit.CreateICmpULT(size, emit.getInt64(1ULL << size_bits)), "a size cannot be $", size);
  return size;
}

/// zeros(n) is square.
Builtin filled(llvm::Value* (*element)(Emitter&, llvm::Value*, llvm::Value*)) {
  return {1, 2, [=](Emitter& emit, const Arguments& arguments) {
            const Matrix matrix{
                extent(emit, arguments.front()), extent(emit, arguments.back()),
                [=, &emit](llvm::Value* i, llvm::Value* j) { return emit.as_double(element(emit, i, j)); }};
            emit.check(emit.CreateICmpULT(emit.count(matrix), emit.getInt64(1ULL << size_bits)),
                       "a $x$ matrix is too large", {matrix.rows, matrix.columns});
            return matrix;
          }};
}

Builtin measure(llvm::Value* (*of)(Emitter&, const Matrix&)) {
  return {1, 1, [=](Emitter& emit, const Arguments& arguments) {
            return Number{of(emit, emit.as_matrix(arguments[0])), size_bits};
          }};
}

/// Whether a dimension is the first. The kind of a result depends on it, so it must be known by now.
bool is_down(Emitter& emit, const Value& dimension) {
  const auto* number = std::get_if<Number>(&dimension);
  if (number == nullptr || (number->value != emit.getInt64(1) && number->value != emit.getInt64(2)))
    throw Error(emit.line, "a dimension must be written as 1 or 2");
  return number->value == emit.getInt64(1);
}

Value size(Emitter& emit, const Arguments& arguments) {
  const Matrix matrix = emit.as_matrix(arguments[0]);
  if (arguments.size() == 2)
    return Number{is_down(emit, arguments[1]) ? matrix.rows : matrix.columns, size_bits};
  return Matrix{emit.getInt64(1), emit.getInt64(2), [=, &emit](llvm::Value*, llvm::Value* j) {
                  return emit.as_double(emit.CreateSelect(emit.CreateIsNull(j), matrix.rows, matrix.columns));
                }};
}

Value sum(Emitter& emit, const Arguments& arguments) {
  const Matrix matrix = emit.as_matrix(arguments[0]);
  const auto down = [&](llvm::Value*, llvm::Value* j) {
    return emit.sum(matrix.rows, [&](llvm::Value* i) { return matrix.element(i, j); });
  };
  const auto across = [&](llvm::Value* i, llvm::Value*) {
    return emit.sum(matrix.columns, [&](llvm::Value* j) { return matrix.element(i, j); });
  };
  llvm::Value* one = emit.getInt64(1);
  if (arguments.size() == 2)
    return emit.copy(is_down(emit, arguments[1]) ? Matrix{one, matrix.columns, down}
                                                 : Matrix{matrix.rows, one, across});
  llvm::Value* is_row = emit.CreateICmpSLE(matrix.rows, one);
  emit.check(emit.CreateOr(is_row, emit.CreateICmpSLE(matrix.columns, one)),
             "sum needs a vector or a dimension, but has a $x$ matrix; write sum(a(:)) or sum(a, 1)",
             {matrix.rows, matrix.columns});
  return Number{emit.sum(matrix.columns, std::bind_front(down, nullptr))};
}

const std::map<std::string, Builtin> builtins{
    {"abs", math(intrinsic::fabs)},
    {"ceil", math(intrinsic::ceil)},
    {"cos", math(intrinsic::cos)},
    {"exp", math(intrinsic::exp)},
    {"floor", math(intrinsic::floor)},
    {"log", math(intrinsic::log)},
    {"round", math(intrinsic::round)},
    {"sin", math(intrinsic::sin)},
    {"sqrt", math(intrinsic::sqrt)},
    {"max",
     pairwise("max", [](Emitter& emit, llvm::Value* x, llvm::Value* y) { return emit.CreateMaxNum(x, y); })},
    {"min",
     pairwise("min", [](Emitter& emit, llvm::Value* x, llvm::Value* y) { return emit.CreateMinNum(x, y); })},
    {"mod", pairwise("mod", modulo)},
    {"zeros",
     filled([](Emitter& emit, llvm::Value*, llvm::Value*) -> llvm::Value* { return emit.getFalse(); })},
    {"ones",
     filled([](Emitter& emit, llvm::Value*, llvm::Value*) -> llvm::Value* { return emit.getTrue(); })},
    {"eye", filled([](Emitter& emit, llvm::Value* i, llvm::Value* j) { return emit.CreateICmpEQ(i, j); })},
    {"rows", measure([](Emitter&, const Matrix& matrix) { return matrix.rows; })},
    {"columns", measure([](Emitter&, const Matrix& matrix) { return matrix.columns; })},
    {"numel", measure([](Emitter& emit, const Matrix& matrix) { return emit.count(matrix); })},
    {"size", {1, 2, size}},
    {"sum", {1, 2, sum}},
    {"pi", {0, 0, [](Emitter& emit, const Arguments&) { return emit.constant(std::numbers::pi); }}},
    {"time",
     {0, 0,
      [](Emitter& emit, const Arguments&) {
        return Number{emit.call_runtime("seconds", emit.getDoubleTy(), {})};
      }}},
};

} // namespace

std::optional<Value> call_builtin(Emitter& emit, const std::string& name, const Arguments& arguments) {
  const auto found = builtins.find(name);
  if (found == builtins.end())
    return std::nullopt;
  const auto& [fewest, most, call] = found->second;
  if (arguments.size() < fewest || arguments.size() > most)
    throw Error(emit.line, name + " takes " + (fewest < most ? std::to_string(fewest) + " or " : "") +
                               std::to_string(most) + (most == 1 ? " argument" : " arguments") + ", not " +
                               std::to_string(arguments.size()));
  return call(emit, arguments);
}

void show(Emitter& emit, const std::string& name, const Value& value) {
  llvm::Value* label = emit.CreateGlobalString(name);
  if (const auto* number = std::get_if<Number>(&value)) {
    emit.call_runtime("show_number", emit.getVoidTy(), {label, emit.as_double(number->value)});
    return;
  }
  const Matrix matrix = emit.stored(std::get<Matrix>(value));
  emit.call_runtime("show_matrix", emit.getVoidTy(), {label, matrix.data, matrix.rows, matrix.columns});
}

} // namespace matrix
