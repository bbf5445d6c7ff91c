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

class Expressions {
public:
  /// Supplies a name that is not bound: {'p', 2} for p2.
  using Lookup = std::function<Integer(char letter, unsigned number)>;

  Expressions(llvm::IRBuilder<>& builder, Lookup lookup) : builder_(builder), lookup_(std::move(lookup)) {}

  llvm::IRBuilder<>& builder() { return builder_; }
  void bind(const std::string& name, Integer value) { bound_[name] = value; }

  Integer integer(const isl::ast_expr& expression);
  llvm::Value* condition(const isl::ast_expr& expression);

  /// The value as an i64, or in a type that holds `magnitude`.
  llvm::Value* word(Integer integer);
  llvm::Value* widen(Integer integer, double magnitude);

  // These three take objects whose only variables are parameters. `context` is known to hold.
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
  std::map<std::string, Integer> bound_;
};

/// A build that knows the parameters of `space` too.
isl::ast_build build_in(const isl::set& context, const isl::space& space);

} // namespace perch::compiler
