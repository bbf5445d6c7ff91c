#include "daemon/compiler/emit/expressions.h"

using namespace llvm;

namespace perch::compiler {

isl::ast_build build_in(const isl::set& context, const isl::space& space) {
  return checked(isl::ast_build::from_context(context.align_params(space.params())));
}

Test test_for(const isl::set& set, const isl::set& context) {
  Test test;
  for (const isl::set& piece : pieces_of(set))
    test.push_back(
        checked(build_in(context, piece.space()).expr_from(piece.align_params(context.space()).params())));
  return test;
}

isl::ast_expr expression_for(const isl::pw_aff& function, const isl::set& context) {
  isl::pw_aff aligned = isl::manage(isl_pw_aff_align_params(function.copy(), context.space().release()));
  return checked(build_in(context, aligned.space()).expr_from(aligned));
}

// The wider limits leave a bit to spare, because magnitudes of that size are rounded.
IntegerType* Expressions::type_for(double magnitude) {
  if (narrow_ && magnitude <= INT32_MAX)
    return builder_.getInt32Ty();
  if (magnitude <= 0x1p62)
    return builder_.getInt64Ty();
  if (magnitude <= 0x1p126)
    return builder_.getInt128Ty();
  decline_as_too_complex();
}

Value* Expressions::widen(Integer integer, double magnitude) {
  return builder_.CreateIntCast(integer.value, type_for(magnitude),
                                !integer.value->getType()->isIntegerTy(1));
}

Value* Expressions::word(Integer integer) {
  return widen(integer, 0x1p62);
}

Value* Expressions::condition(const isl::ast_expr& expression) {
  return builder_.CreateIsNotNull(integer(expression).value);
}

Value* Expressions::condition(const Test& test) {
  Value* any = builder_.getFalse();
  for (const isl::ast_expr& piece : test)
    any = builder_.CreateOr(condition(piece), any);
  return any;
}

Integer Expressions::named(char letter, unsigned number) {
  auto found = bound_.find(letter + std::to_string(number));
  return found != bound_.end() ? found->second : lookup_(letter, number);
}

void Expressions::with_own_names(function_ref<void()> work) {
  std::map<std::string, Integer> outer = bound_;
  work();
  bound_ = std::move(outer);
}

Integer Expressions::constant(long value) {
  double magnitude = std::abs(static_cast<double>(value));
  return {ConstantInt::getSigned(type_for(magnitude), value), magnitude};
}

Integer Expressions::add(Integer a, Integer b, long factor) {
  if (factor == 0 || b.magnitude == 0)
    return a;
  Integer scaled = factor == 1 ? b : binary(isl_ast_expr_op_mul, b, constant(factor));
  return a.magnitude == 0 ? scaled : binary(isl_ast_expr_op_add, a, scaled);
}

Integer Expressions::integer(const isl::ast_expr& expression) {
  if (holds(expression.isa<isl::ast_expr_int>()))
    return constant(expression.val());
  if (!holds(expression.isa<isl::ast_expr_id>()))
    return operation(expression.as<isl::ast_expr_op>());
  std::string name = checked(expression.id()).name();
  auto found = bound_.find(name);
  return found != bound_.end() ? found->second : lookup_(name.front(), std::stoul(name.substr(1)));
}

Integer Expressions::constant(const isl::val& value) {
  double magnitude = std::abs(to_double(value));
  return {ConstantInt::get(type_for(magnitude), text(value), 10), magnitude};
}

// Nothing here can trap, so both sides of a choice are always computed.
Integer Expressions::operation(const isl::ast_expr_op& expression) {
  isl_ast_expr_op_type kind = isl_ast_expr_op_get_type(expression.get());
  auto truth = [&](int i) { return condition(expression.arg(i)); };
  switch (kind) {
  case isl_ast_expr_op_and:
  case isl_ast_expr_op_and_then:
  case isl_ast_expr_op_or:
  case isl_ast_expr_op_or_else: {
    Value* first = truth(0);
    bool both = kind == isl_ast_expr_op_and || kind == isl_ast_expr_op_and_then;
    return {builder_.CreateBinOp(both ? Instruction::And : Instruction::Or, first, truth(1)), 1};
  }
  case isl_ast_expr_op_cond:
  case isl_ast_expr_op_select: {
    Value* test = truth(0);
    Integer a = integer(expression.arg(1));
    Integer b = integer(expression.arg(2));
    double magnitude = std::max(a.magnitude, b.magnitude);
    Value* chosen = widen(a, magnitude);
    return {builder_.CreateSelect(test, chosen, widen(b, magnitude)), magnitude};
  }
  case isl_ast_expr_op_minus:
    return binary(isl_ast_expr_op_sub, {builder_.getInt64(0), 0}, integer(expression.arg(0)));
  default: {
    Integer result = integer(expression.arg(0));
    for (unsigned i = 1; i < count(expression.n_arg()); ++i)
      result = binary(kind, result, integer(expression.arg(static_cast<int>(i))));
    return result;
  }
  }
}

Integer Expressions::binary(isl_ast_expr_op_type kind, Integer a, Integer b) {
  double larger = std::max(a.magnitude, b.magnitude);
  double sum = a.magnitude + b.magnitude;
  double product = a.magnitude * b.magnitude;
  bool adds = kind == isl_ast_expr_op_add || kind == isl_ast_expr_op_sub || kind == isl_ast_expr_op_fdiv_q;
  double room = kind == isl_ast_expr_op_mul ? std::max(product, larger) : adds ? sum : larger;
  Value* x = widen(a, room);
  Value* y = widen(b, room);
  // isl divides by positive constants only, whose magnitude is their value.
  auto quotient = [&] { return a.magnitude / b.magnitude + 1; };
  switch (kind) {
  case isl_ast_expr_op_add:
    return {builder_.CreateNSWAdd(x, y), sum};
  case isl_ast_expr_op_sub:
    return {builder_.CreateNSWSub(x, y), sum};
  case isl_ast_expr_op_mul:
    return {builder_.CreateNSWMul(x, y), product};
  case isl_ast_expr_op_max:
    return {builder_.CreateBinaryIntrinsic(Intrinsic::smax, x, y), larger};
  case isl_ast_expr_op_min:
    return {builder_.CreateBinaryIntrinsic(Intrinsic::smin, x, y), larger};
  case isl_ast_expr_op_div:
  case isl_ast_expr_op_pdiv_q:
    return {builder_.CreateSDiv(x, y), quotient()};
  case isl_ast_expr_op_fdiv_q: {
    Value* lowered = builder_.CreateNSWSub(x, builder_.CreateSub(y, ConstantInt::get(y->getType(), 1)));
    return {builder_.CreateSDiv(builder_.CreateSelect(builder_.CreateIsNeg(x), lowered, x), y), quotient()};
  }
  case isl_ast_expr_op_pdiv_r:
  case isl_ast_expr_op_zdiv_r:
    return {builder_.CreateSRem(x, y), b.magnitude};
  case isl_ast_expr_op_eq:
    return {builder_.CreateICmpEQ(x, y), 1};
  case isl_ast_expr_op_le:
    return {builder_.CreateICmpSLE(x, y), 1};
  case isl_ast_expr_op_lt:
    return {builder_.CreateICmpSLT(x, y), 1};
  case isl_ast_expr_op_ge:
    return {builder_.CreateICmpSGE(x, y), 1};
  case isl_ast_expr_op_gt:
    return {builder_.CreateICmpSGT(x, y), 1};
  default:
    decline_as_too_complex();
  }
}

Value* Expressions::contains(const isl::set& set, const isl::set& context) {
  return condition(test_for(set, context));
}

Integer Expressions::evaluate(const isl::pw_aff& function, const isl::set& context) {
  return integer(expression_for(function, context));
}

// The pieces are merged at run time. Merging them here would take a case for each order of their bounds.
std::vector<Span> Expressions::box(const isl::set& set, const isl::set& context) {
  unsigned rank = count(set.tuple_dim());
  std::vector<Value*> least(rank, builder_.getInt64(INT64_MAX));
  std::vector<Value*> greatest(rank, builder_.getInt64(INT64_MIN));
  Value* any = builder_.getFalse();
  for (const isl::set& piece : pieces_of(set)) {
    if (holds(piece.intersect_params(context).is_empty()))
      continue;
    Value* present = contains(piece.params(), context);
    any = builder_.CreateOr(present, any);
    auto merge = [&](Value*& bound, Intrinsic::ID pick, const isl::pw_aff& own) {
      Value* merged = builder_.CreateBinaryIntrinsic(pick, bound, word(evaluate(own, context)));
      bound = builder_.CreateSelect(present, merged, bound);
    };
    for (unsigned d = 0; d < rank; ++d) {
      merge(least[d], Intrinsic::smin, piece.dim_min(static_cast<int>(d)));
      merge(greatest[d], Intrinsic::smax, piece.dim_max(static_cast<int>(d)));
    }
  }
  std::vector<Span> spans;
  Value* zero = builder_.getInt64(0);
  for (unsigned d = 0; d < rank; ++d) {
    Value* length = builder_.CreateAdd(builder_.CreateSub(greatest[d], least[d]), builder_.getInt64(1));
    spans.push_back({builder_.CreateSelect(any, least[d], zero), builder_.CreateSelect(any, length, zero)});
  }
  return spans;
}

} // namespace perch::compiler
