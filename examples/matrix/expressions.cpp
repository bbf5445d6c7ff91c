#include "examples/matrix/body.h"
#include "examples/matrix/builtins.h"
#include "examples/matrix/error.h"
#include "examples/matrix/runtime.h"

namespace matrix {

using Kind = Expression::Kind;

Value Body::evaluate(const Expression& expression) {
  const int line = expression.line;
  switch (expression.kind) {
  case Kind::number:
    return emit.constant(expression.number);
  case Kind::name:
  case Kind::apply:
    if (std::optional<Value> value = apply(expression))
      return std::move(*value);
    throw Error(line, "'" + expression.text + "' returns no value");
  case Kind::unary:
    return apply_unary(emit, expression.text, evaluate(expression.operands[0]));
  case Kind::binary: {
    if (expression.text == "&&" || expression.text == "||")
      return short_circuit(expression);
    const Value left = evaluate(expression.operands[0]);
    const Value right = evaluate(expression.operands[1]);
    emit.line = line;
    return apply_binary(emit, expression.text, left, right);
  }
  case Kind::range: {
    const Range all = range(expression);
    llvm::Value* count = emit.CreateBinaryIntrinsic(llvm::Intrinsic::smax, all.count, emit.getInt64(0));
    emit.check(emit.CreateICmpULT(count, emit.getInt64(1ULL << size_bits)), "a range cannot have $ elements",
               count);
    return Matrix{emit.getInt64(1), count,
                  [this, all](llvm::Value*, llvm::Value* j) { return emit.as_double(all.at(j).value); }};
  }
  case Kind::rows:
    return literal(expression);
  case Kind::last_index:
    if (last_index_ == nullptr)
      throw Error(line, "'end' has a value only in a matrix's subscript");
    return Number{last_index_, size_bits};
  case Kind::text:
    throw Error(line, "only disp takes a string");
  default:
    throw Error(line, "':' stands alone only in a matrix's subscript");
  }
}

Number Body::number(const Expression& expression) {
  return emit.as_number(evaluate(expression));
}

llvm::Value* Body::condition(const Expression& expression) {
  llvm::Value* holds = nullptr;
  emit.with_temporaries([&] { holds = emit.is_true(number(expression).value); });
  return holds;
}

Range Body::range(const Expression& expression) {
  const Number first = number(expression.operands[0]);
  const Number step = number(expression.operands[1]);
  return make_range(emit, first, step, number(expression.operands[2]));
}

std::optional<Value> Body::apply(const Expression& expression) {
  const std::string& name = expression.text;
  emit.line = expression.line;
  if (std::optional<Value> variable = read(name)) {
    if (expression.operands.empty())
      return variable;
    const Matrix matrix = emit.stored(emit.as_matrix(*variable));
    return apply_subscripts(emit, name, matrix, subscripts(expression, matrix));
  }

  const bool displays = name == "disp" && !functions_.contains(name);
  if (displays && expression.operands.size() != 1)
    throw Error(expression.line, "disp takes 1 argument, not " + std::to_string(expression.operands.size()));
  if (displays) {
    if (const Expression& shown = expression.operands[0]; shown.kind == Kind::text)
      emit.call_runtime("show_text", emit.getVoidTy(), {emit.CreateGlobalString(shown.text)});
    else
      show(emit, "", evaluate(shown));
    return std::nullopt;
  }

  std::vector<Value> arguments;
  arguments.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands)
    arguments.push_back(evaluate(operand));
  emit.line = expression.line;
  if (functions_.contains(name))
    return call_(emit, name, arguments);
  if (std::optional<Value> result = call_builtin(emit, name, arguments))
    return result;
  throw Error(expression.line, "'" + name + "' is undefined");
}

Subscripts Body::subscripts(const Expression& expression, const Matrix& matrix) {
  const std::size_t count = expression.operands.size();
  if (count == 0 || count > 2)
    throw Error(expression.line, "a matrix takes 1 or 2 subscripts, not " + std::to_string(count));
  llvm::Value* outer = last_index_;
  Subscripts all;
  for (const Expression& operand : expression.operands) {
    if (operand.kind == Kind::range)
      throw Error(operand.line, "a subscript must be a number or ':', not a range");
    last_index_ = count == 1 ? emit.count(matrix) : all.empty() ? matrix.rows : matrix.columns;
    all.push_back(operand.kind == Kind::whole ? std::nullopt : std::optional(number(operand)));
  }
  last_index_ = outer;
  return all;
}

Value Body::short_circuit(const Expression& expression) {
  llvm::Value* left = condition(expression.operands[0]);
  llvm::BasicBlock* decided = emit.GetInsertBlock();
  llvm::BasicBlock* undecided = emit.new_block();
  llvm::BasicBlock* after = emit.new_block();
  const bool both = expression.text == "&&";
  emit.CreateCondBr(left, both ? undecided : after, both ? after : undecided);
  emit.SetInsertPoint(undecided);
  llvm::Value* right = condition(expression.operands[1]);
  undecided = emit.GetInsertBlock();
  emit.CreateBr(after);
  emit.SetInsertPoint(after);
  llvm::PHINode* result = emit.CreatePHI(emit.getInt1Ty(), 2);
  result->addIncoming(emit.getInt1(!both), decided);
  result->addIncoming(right, undecided);
  return Number{emit.as_double(result)};
}

Value Body::literal(const Expression& expression) {
  const std::vector<Expression>& rows = expression.operands;
  const std::size_t columns = rows.empty() ? 0 : rows[0].operands.size();
  Matrix matrix = emit.allocate(emit.getInt64(rows.size()), emit.getInt64(columns));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].operands.size() != columns)
      throw Error(rows[i].line, "row " + std::to_string(i + 1) + " is not as long as the first");
    for (std::size_t j = 0; j < columns; ++j) {
      llvm::Value* element = emit.as_double(number(rows[i].operands[j]).value);
      emit.CreateStore(element, emit.address(matrix, emit.getInt64(i), emit.getInt64(j)));
    }
  }
  return matrix;
}

} // namespace matrix
