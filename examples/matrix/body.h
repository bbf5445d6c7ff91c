// Compiles the statements of one function, or of a script. Expressions and statements have a file each.
#pragma once

#include "examples/matrix/operators.h"
#include "examples/matrix/syntax.h"

#include <set>

namespace matrix {

class Body {
public:
  /// Calls one of the user's functions. No value if it returns nothing.
  using Caller =
      std::function<std::optional<Value>(Emitter&, const std::string& name, const std::vector<Value>&)>;

  Body(llvm::Function& function, const Block& statements, const Functions& functions, Caller call);

  Emitter emit;

  /// Starts a variable off with what the caller owns. It is copied only if the statements change it.
  void receive(const std::string& name, const Value& value);

  void compile();

  std::vector<std::string> variable_names() const;
  std::optional<Value> read(const std::string& name);

  /// Releases every matrix but that of `result`, and returns its value, which the caller then owns.
  std::optional<Value> finish(const std::string& result);

private:
  /// Whether it is a number or a matrix is settled by its first assignment.
  struct Variable {
    llvm::Value* local; // The number, or the matrix's data.
    llvm::Value* rows = nullptr;
    llvm::Value* columns = nullptr;
    unsigned bits = 0;
  };

  struct Loop {
    llvm::BasicBlock* next;
    llvm::BasicBlock* after;
  };

  // statements.cpp
  void run(const Block& statements);
  void run(const Statement& statement);
  void run_evaluation(const Statement& statement);
  void run_assignment(const Statement& statement);
  void run_for(const Statement& statement);
  void run_while(const Statement& statement);
  void run_branch(const Statement& statement);
  void run_turn(const Block& body, llvm::BasicBlock* after);
  void jump(llvm::BasicBlock* to);
  void assign(const std::string& name, const Value& value);

  // expressions.cpp
  Value evaluate(const Expression& expression);
  Number number(const Expression& expression);
  llvm::Value* condition(const Expression& expression);
  std::optional<Value> apply(const Expression& expression);
  Subscripts subscripts(const Expression& expression, const Matrix& matrix);
  Range range(const Expression& expression);
  Value short_circuit(const Expression& expression);
  Value literal(const Expression& expression);

  const Block& statements_;
  const Functions& functions_;
  const Caller call_;
  std::multiset<std::string> assigned_; // Once for each statement that changes the variable.
  std::map<std::string, Variable> variables_;
  std::map<std::string, Value> fixed_; // Those that cannot change here: parameters, and loops' counters.
  std::vector<Loop> loops_;
  llvm::Value* last_index_ = nullptr; // What `end` means here.
  llvm::BasicBlock* exit_;
};

} // namespace matrix
