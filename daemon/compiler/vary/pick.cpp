#include "daemon/compiler/vary/pick.h"

#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/walker.h"

using namespace llvm;

namespace perch::compiler {
namespace {

Value* new_words(IRBuilder<>& builder, ArrayRef<Value*> values) {
  Value* words = new_local(builder, builder.getInt64Ty(), values.size());
  for (auto [index, value] : enumerate(values))
    builder.CreateStore(value, word_at(builder, words, index));
  return words;
}

} // namespace

void emit_pick(const Nest& nest, Expressions& expressions, Value* region, Value* inputs) {
  IRBuilder<>& builder = expressions.builder();
  const Statement& deepest = *std::ranges::max_element(
      nest.statements, {}, [](const Statement& s) { return std::pair(s.loops.size(), s.operations); });
  auto extents = map_to_vector(expressions.box(deepest.domain.remove_divs().coalesce(), nest.context),
                               [](const Span& span) { return span.count; });
  auto parameters = map_to_vector(nest.parameters, [&](const Parameter& parameter) -> Value* {
    return builder.CreateLoad(builder.getInt64Ty(), word_at(builder, inputs, parameter.input));
  });
  Value* variant = call_runtime(builder, offsetof(abi::Runtime, pick), builder.getPtrTy(),
                                {region, new_words(builder, extents), builder.getInt64(extents.size()),
                                 new_words(builder, parameters), builder.getInt64(parameters.size())});

  Function& function = *builder.GetInsertBlock()->getParent();
  BasicBlock* picked = new_block(builder, "picked");
  BasicBlock* by_default = new_block(builder, "by_default");
  builder.CreateCondBr(builder.CreateIsNotNull(variant), picked, by_default);
  builder.SetInsertPoint(picked);
  CallInst* outcome = builder.CreateCall(function.getFunctionType(), variant,
                                         to_vector_of<Value*>(make_pointer_range(function.args())));
  outcome->setDoesNotThrow();
  builder.CreateRet(outcome);
  builder.SetInsertPoint(by_default);
}

} // namespace perch::compiler
