#include "examples/matrix/body.h"
#include "examples/matrix/builtins.h"
#include "examples/matrix/error.h"

namespace matrix {
namespace {

using Kind = Statement::Kind;

void collect_assigned(const Block& statements, std::multiset<std::string>& names) {
  for (const Statement& statement : statements) {
    if (statement.kind == Kind::assign || statement.kind == Kind::for_loop)
      names.insert(statement.target.text);
    collect_assigned(statement.body, names);
    collect_assigned(statement.otherwise, names);
  }
}

bool changes(const Block& statements, const std::string& name) {
  std::multiset<std::string> names;
  collect_assigned(statements, names);
  return names.contains(name);
}

} // namespace

Body::Body(llvm::Function& function, const Block& statements, const Functions& functions, Caller call)
    : emit(function), statements_(statements), functions_(functions), call_(std::move(call)),
      exit_(emit.new_block()) {
  collect_assigned(statements, assigned_);
}

void Body::receive(const std::string& name, const Value& value) {
  if (!assigned_.contains(name)) {
    fixed_.emplace(name, value);
    return;
  }
  assigned_.insert(name);
  assign(name, value);
}

void Body::compile() {
  run(statements_);
  emit.CreateBr(exit_);
  emit.SetInsertPoint(exit_);
}

std::vector<std::string> Body::variable_names() const {
  const auto names = llvm::make_first_range(variables_);
  return {names.begin(), names.end()};
}

std::optional<Value> Body::read(const std::string& name) {
  if (fixed_.contains(name))
    return fixed_.at(name);
  if (!variables_.contains(name))
    return std::nullopt;
  const Variable& variable = variables_.at(name);
  if (variable.rows == nullptr)
    return Number{emit.CreateLoad(variable.bits > 0 ? emit.getInt64Ty() : emit.getDoubleTy(), variable.local),
                  variable.bits};
  llvm::Value* data = emit.CreateLoad(emit.getPtrTy(), variable.local);
  llvm::Value* rows = emit.CreateLoad(emit.getInt64Ty(), variable.rows);
  return emit.in_memory(data, rows, emit.CreateLoad(emit.getInt64Ty(), variable.columns));
}

std::optional<Value> Body::finish(const std::string& result) {
  std::optional<Value> value = read(result);
  if (value && std::holds_alternative<Matrix>(*value) && fixed_.contains(result))
    value = emit.take(std::get<Matrix>(*value));
  for (const auto& [name, variable] : variables_)
    if (variable.rows != nullptr && name != result)
      emit.release(emit.CreateLoad(emit.getPtrTy(), variable.local));
  return value;
}

void Body::assign(const std::string& name, const Value& value) {
  if (!variables_.contains(name)) {
    // With a second assignment, a whole number could grow without limit.
    const auto* number = std::get_if<Number>(&value);
    const unsigned bits = number != nullptr && assigned_.count(name) == 1 ? number->bits : 0;
    variables_[name] =
        number != nullptr
            ? Variable{.local = emit.new_local(bits > 0 ? emit.getInt64Ty() : emit.getDoubleTy()),
                       .bits = bits}
            : Variable{emit.new_local(emit.getPtrTy()), emit.new_local(emit.getInt64Ty()),
                       emit.new_local(emit.getInt64Ty())};
  }
  const Variable& variable = variables_.at(name);
  if (variable.rows == nullptr) {
    llvm::Value* number = emit.as_number(value).value;
    emit.CreateStore(variable.bits > 0 ? number : emit.as_double(number), variable.local);
    return;
  }
  const Matrix matrix = emit.take(emit.as_matrix(value));
  emit.release(emit.CreateLoad(emit.getPtrTy(), variable.local));
  emit.CreateStore(matrix.data, variable.local);
  emit.CreateStore(matrix.rows, variable.rows);
  emit.CreateStore(matrix.columns, variable.columns);
}

void Body::run(const Block& statements) {
  for (const Statement& statement : statements)
    run(statement);
}

void Body::run(const Statement& statement) {
  emit.line = statement.line;
  switch (statement.kind) {
  case Kind::evaluate:
    return emit.with_temporaries([&] { run_evaluation(statement); });
  case Kind::assign:
    return emit.with_temporaries([&] { run_assignment(statement); });
  case Kind::for_loop:
    return run_for(statement);
  case Kind::while_loop:
    return run_while(statement);
  case Kind::branch:
    return run_branch(statement);
  case Kind::leave_function:
    return jump(exit_);
  default:
    if (loops_.empty())
      throw Error(statement.line, "'break' and 'continue' belong in a loop");
    return jump(statement.kind == Kind::leave_loop ? loops_.back().after : loops_.back().next);
  }
}

void Body::run_evaluation(const Statement& statement) {
  const Expression& expression = statement.value;
  const bool named = expression.kind == Expression::Kind::name;
  const std::optional<Value> value =
      named || expression.kind == Expression::Kind::apply ? apply(expression) : evaluate(expression);
  if (value && statement.shown)
    show(emit, named && read(expression.text) ? expression.text : "ans", *value);
}

void Body::run_assignment(const Statement& statement) {
  const std::string& name = statement.target.text;
  const Value value = evaluate(statement.value);
  emit.line = statement.line;
  if (statement.target.kind == Expression::Kind::name) {
    assign(name, value);
  } else {
    const std::optional<Value> variable = read(name);
    if (!variable || !std::holds_alternative<Matrix>(*variable))
      throw Error(statement.line, "'" + name + "' is not a matrix; make it with zeros first");
    const auto& matrix = std::get<Matrix>(*variable);
    const Subscripts at = subscripts(statement.target, matrix);
    if (!at.front() || !at.back())
      throw Error(statement.line, "only one element can be assigned at a time");
    llvm::Value* element = emit.as_double(emit.as_number(value).value);
    emit.CreateStore(element, element_address(emit, name, matrix, at));
  }
  if (statement.shown)
    show(emit, name, *read(name));
}

void Body::run_for(const Statement& statement) {
  if (statement.value.kind != Expression::Kind::range)
    throw Error(statement.line, "'for' needs a range, such as 1:n");
  const std::string& name = statement.target.text;
  Range all;
  emit.with_temporaries([&] { all = range(statement.value); });
  const bool is_fixed = !changes(statement.body, name);
  emit.loop(all.count, [&](llvm::Value* turn, llvm::BasicBlock* after) {
    const Number counter = all.at(turn);
    assign(name, counter);
    if (is_fixed)
      fixed_.emplace(name, counter);
    run_turn(statement.body, after);
    fixed_.erase(name);
  });
}

void Body::run_while(const Statement& statement) {
  llvm::BasicBlock* test = emit.new_block();
  llvm::BasicBlock* inside = emit.new_block();
  llvm::BasicBlock* after = emit.new_block();
  emit.CreateBr(test);
  emit.SetInsertPoint(test);
  emit.CreateCondBr(condition(statement.value), inside, after);
  emit.SetInsertPoint(inside);
  run_turn(statement.body, after);
  emit.CreateBr(test);
  emit.SetInsertPoint(after);
}

void Body::run_turn(const Block& body, llvm::BasicBlock* after) {
  loops_.push_back({emit.new_block(), after});
  run(body);
  emit.CreateBr(loops_.back().next);
  emit.SetInsertPoint(loops_.back().next);
  loops_.pop_back();
}

void Body::run_branch(const Statement& statement) {
  llvm::BasicBlock* yes = emit.new_block();
  llvm::BasicBlock* no = emit.new_block();
  llvm::BasicBlock* after = emit.new_block();
  emit.CreateCondBr(condition(statement.value), yes, no);
  for (const auto& [block, statements] : {std::pair(yes, &statement.body), {no, &statement.otherwise}}) {
    emit.SetInsertPoint(block);
    run(*statements);
    emit.CreateBr(after);
  }
  emit.SetInsertPoint(after);
}

void Body::jump(llvm::BasicBlock* to) {
  emit.CreateBr(to);
  emit.SetInsertPoint(emit.new_block());
}

} // namespace matrix
