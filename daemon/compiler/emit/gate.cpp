#include "daemon/compiler/emit/gate.h"

#include "daemon/compiler/emit/counts.h"
#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/walker.h"

#include <llvm/IR/MDBuilder.h>

using namespace llvm;

namespace perch::compiler {
namespace {

Function* new_helper(Module& module, FunctionType* type, const Twine& name, Attribute::AttrKind inlining) {
  Function* function = Function::Create(type, GlobalValue::InternalLinkage, name, module);
  function->setDoesNotThrow();
  function->addFnAttr(inlining);
  function->addFnAttr(generated_attribute);
  BasicBlock::Create(module.getContext(), "entry", function);
  return function;
}

/// {word, readable} peek_word(from, bytes). It returns by value, so that it can claim to have no effect.
Function* define_peek_word(Module& module) {
  IRBuilder<> builder(module.getContext());
  Type* word = builder.getInt64Ty();
  auto* type = FunctionType::get(StructType::get(word, word), {builder.getPtrTy(), word}, false);
  Function* function = new_helper(module, type, "perch.peek_word", Attribute::NoInline);
  function->setOnlyReadsMemory();
  function->setWillReturn();
  builder.SetInsertPoint(&function->front());
  Value* copy = new_local(builder, word);
  builder.CreateStore(builder.getInt64(0), copy);
  Value* readable = call_runtime(builder, offsetof(abi::Runtime, peek), word,
                                 {copy, function->getArg(0), function->getArg(1)});
  Value* result[] = {builder.CreateLoad(word, copy), readable};
  builder.CreateAggregateRet(result, 2);
  return function;
}

/// Stands in for abi::Runtime::peek, which makes a system call. LLVM drops this one where only an address
/// depends on it, and no size. It reads no more than a word, since no size is wider.
Function* define_lazy_peek(Module& module) {
  IRBuilder<> builder(module.getContext());
  Type* word = builder.getInt64Ty();
  auto* type = FunctionType::get(word, {builder.getPtrTy(), builder.getPtrTy(), word}, false);
  Function* function = new_helper(module, type, "perch.lazy_peek", Attribute::AlwaysInline);
  builder.SetInsertPoint(&function->front());
  Value* bytes = builder.CreateBinaryIntrinsic(Intrinsic::umin, function->getArg(2),
                                               builder.getInt64(sizeof(std::uint64_t)));
  Value* result = builder.CreateCall(define_peek_word(module), {function->getArg(1), bytes});
  Value* copy = new_local(builder, word);
  builder.CreateStore(builder.CreateExtractValue(result, 0), copy);
  builder.CreateMemCpy(function->getArg(0), Align(1), copy, Align(1), bytes);
  builder.CreateRet(builder.CreateExtractValue(result, 1));
  return function;
}

} // namespace

Function* emit_gate(const Nest& nest, const Site& site, Function& routes) {
  Function* gate = new_helper(*site.code, routes.getFunctionType(), "perch.region", Attribute::AlwaysInline);
  gate->setLinkage(GlobalValue::ExternalLinkage);
  IRBuilder<> builder(&gate->front());
  Value* inputs = new_local(builder, builder.getInt64Ty(), nest.inputs);
  SmallVector<Value*> arguments{define_lazy_peek(*site.code), inputs};
  append_range(arguments, make_pointer_range(gate->args()));
  builder.CreateCall(site.bind, arguments);

  Expressions expressions(builder, [&](char, unsigned p) {
    const Parameter& parameter = nest.parameters[p];
    return parameter_value(
        parameter, builder.CreateLoad(builder.getInt64Ty(), word_at(builder, inputs, parameter.input)));
  });
  // The guard has not run, so the count may be nonsense, or poison. Either way leads to the right result.
  Value* operations = total_of(builder, estimate_operations(expressions, nest));
  Value* few = builder.CreateFreeze(
      builder.CreateFCmpOLT(operations, ConstantFP::get(builder.getDoubleTy(), abi::fewest_operations)));

  BasicBlock* small = new_block(builder, "small");
  BasicBlock* original = new_block(builder, "original");
  BasicBlock* large = new_block(builder, "large");
  // Only a small call can tell the difference, so it gets the straight path.
  MDNode* likely = MDBuilder(builder.getContext()).createLikelyBranchWeights();
  builder.CreateCondBr(few, small, large, likely);
  builder.SetInsertPoint(small);
  Value* counted = call_runtime(builder, offsetof(abi::Runtime, too_small), builder.getInt64Ty(),
                                {region_handle(builder)});
  builder.CreateCondBr(builder.CreateIsNotNull(counted), original, large, likely);
  builder.SetInsertPoint(original);
  builder.CreateRet(builder.getInt64(static_cast<std::uint64_t>(abi::Outcome::failed)));
  builder.SetInsertPoint(large);
  builder.CreateRet(builder.CreateCall(&routes, ArrayRef(arguments).drop_front(2)));
  return gate;
}

} // namespace perch::compiler
