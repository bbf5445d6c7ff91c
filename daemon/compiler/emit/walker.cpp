#include "daemon/compiler/emit/walker.h"

#include "daemon/compiler/nest/open_function.h"

using namespace llvm;

namespace perch::compiler {
namespace {

void walk_for(const isl::ast_node_for& loop, Expressions& expressions, Leaf leaf) {
  std::string counter = checked(loop.iterator().id()).name();
  Integer first = expressions.integer(loop.init());
  if (holds(loop.is_degenerate())) {
    expressions.bind(counter, first);
    walk(loop.body(), expressions, leaf);
    return;
  }

  // By default isl writes the condition as `counter <= bound` or `counter < bound`.
  isl::ast_expr test = loop.cond();
  isl_ast_expr_op_type relation = isl_ast_expr_op_get_type(test.get());
  if (relation != isl_ast_expr_op_le && relation != isl_ast_expr_op_lt)
    decline_as_too_complex();
  Integer bound = expressions.integer(test.op_arg(1));
  Integer step = expressions.integer(loop.inc());
  double magnitude = std::max(first.magnitude, bound.magnitude) + step.magnitude;
  IRBuilder<>& builder = expressions.builder();
  Value* last = expressions.widen(bound, magnitude);
  if (relation == isl_ast_expr_op_lt)
    last = builder.CreateNSWSub(last, ConstantInt::get(last->getType(), 1));
  Value* start = expressions.widen(first, magnitude);
  emit_loop(builder, start, last, expressions.widen(step, magnitude), [&](Value* value) {
    expressions.bind(counter, {value, magnitude});
    walk(loop.body(), expressions, leaf);
  });
}

void walk_leaf(const isl::ast_expr_op& call, Expressions& expressions, Leaf leaf) {
  SmallVector<Integer> coordinates;
  for (unsigned i = 1; i < count(call.n_arg()); ++i)
    coordinates.push_back(expressions.integer(call.arg(static_cast<int>(i))));
  leaf(std::stoul(checked(call.arg(0).id()).name().substr(1)), coordinates);
}

} // namespace

void emit_loop(IRBuilder<>& builder, Value* first, Value* last, Value* step,
               function_ref<void(Value*)> body) {
  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* loop = new_block(builder, "loop");
  BasicBlock* after = new_block(builder, "loop.end");
  builder.CreateCondBr(builder.CreateICmpSLE(first, last), loop, after);

  builder.SetInsertPoint(loop);
  PHINode* counter = builder.CreatePHI(first->getType(), 2);
  counter->addIncoming(first, before);
  body(counter);
  Value* next = builder.CreateNSWAdd(counter, step);
  counter->addIncoming(next, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateICmpSLE(next, last), loop, after);
  builder.SetInsertPoint(after);
}

void emit_if(IRBuilder<>& builder, Value* condition, function_ref<void()> then,
             function_ref<void()> otherwise) {
  BasicBlock* yes = new_block(builder, "then");
  BasicBlock* no = new_block(builder, "else");
  BasicBlock* after = new_block(builder, "endif");
  builder.CreateCondBr(condition, yes, no);
  for (auto [block, body] : {std::pair(yes, then), std::pair(no, otherwise)}) {
    builder.SetInsertPoint(block);
    if (body)
      body();
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(after);
}

void walk(const isl::ast_node& node, Expressions& expressions, Leaf leaf) {
  switch (isl_ast_node_get_type(node.get())) {
  case isl_ast_node_for:
    return walk_for(node.as<isl::ast_node_for>(), expressions, leaf);
  case isl_ast_node_if: {
    auto choice = node.as<isl::ast_node_if>();
    return emit_if(
        expressions.builder(), expressions.condition(choice.cond()),
        [&] { walk(choice.then_node(), expressions, leaf); },
        [&] {
          if (holds(choice.has_else_node()))
            walk(choice.else_node(), expressions, leaf);
        });
  }
  case isl_ast_node_block: {
    isl::ast_node_list children = node.as<isl::ast_node_block>().children();
    for (unsigned i = 0; i < count(children.size()); ++i)
      walk(children.at(static_cast<int>(i)), expressions, leaf);
    return;
  }
  case isl_ast_node_user:
    return walk_leaf(node.as<isl::ast_node_user>().expr().as<isl::ast_expr_op>(), expressions, leaf);
  default:
    decline_as_too_complex();
  }
}

} // namespace perch::compiler
