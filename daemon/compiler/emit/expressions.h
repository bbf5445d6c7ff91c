// isl's expressions as LLVM IR.
//
// isl computes with unbounded integers. Here each value carries a bound on its magnitude, which starts from
// the ranges that the guard checks, and each operation is made wide enough that it cannot overflow.
#pragma once

#include "daemon/compiler/nest/polyhedra.h"

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <map>

namespace perch::compiler {

struct Integer {
  llvm::Value* value = nullptr; // Signed. A truth value is an i1.
  double magnitude = 0;
};

/// As abi::Span, in i64 values.
struct Span {
  llvm::Value* first = nullptr;
  llvm::Value* count = nullptr;
};

/// A set of parameters as expressions, which are slow to find and quick to emit. It holds if any of them
/// does.
using Test = std::vector<isl::ast_expr>;

class Expressions {
public:
  /// Supplies a name that is not bound: {'p', 2} for p2.
  using Lookup = std::function<Integer(char letter, unsigned number)>;

  /// If `narrow`, values that are small enough have 32 bits, and otherwise none has fewer than 64.
  Expressions(llvm::IRBuilder<>& builder, Lookup lookup, bool narrow = false)
      : builder_(builder), lookup_(std::move(lookup)), narrow_(narrow) {}

  llvm::IRBuilder<>& builder() { return builder_; }
  void bind(const std::string& name, Integer value) { bound_[name] = value; }

  void bind(char letter, unsigned number, Integer value) { bind(letter + std::to_string(number), value); }
  Integer named(char letter, unsigned number);

  /// Undoes the bindings that `work` makes, such as those of an AST within another's leaf.
  void with_own_names(llvm::function_ref<void()> work);

  Integer integer(const isl::ast_expr& expression);
  llvm::Value* condition(const isl::ast_expr& expression);
  llvm::Value* condition(const Test& test);

  Integer constant(long value);
  /// a + b * factor
  Integer add(Integer a, Integer b, long factor = 1);
  Integer add(Integer a, long b) { return b == 0 ? a : add(a, constant(b)); }

  /// The value as an i64, or in a type that holds `magnitude`.
  llvm::Value* word(Integer integer);
  llvm::Value* widen(Integer integer, double magnitude);

  // As test_for and expression_for, for what is emitted once.
  llvm::Value* contains(const isl::set& set, const isl::set& context);
  Integer evaluate(const isl::pw_aff& function, const isl::set& context);
  /// The box around the set. If the set is empty, every span is {0, 0}.
  std::vector<Span> box(const isl::set& set, const isl::set& context);

private:
  Integer constant(const isl::val& value);
  Integer operation(const isl::ast_expr_op& expression);
  Integer binary(isl_ast_expr_op_type kind, Integer a, Integer b);
  llvm::IntegerType* type_for(double magnitude);

  llvm::IRBuilder<>& builder_;
  Lookup lookup_;
  bool narrow_;
  std::map<std::string, Integer> bound_;
};

// These take objects whose only variables are parameters. `context` is known to hold.
Test test_for(const isl::set& set, const isl::set& context);
isl::ast_expr expression_for(const isl::pw_aff& function, const isl::set& context);

/// A build that knows the parameters of `space` too.
isl::ast_build build_in(const isl::set& context, const isl::space& space);

} // namespace perch::compiler
