#include "daemon/compiler/nest/open_function.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace perch::compiler {

OpenFunction::OpenFunction(Module& module, const Twine& name)
    : draft_(Function::Create(FunctionType::get(Type::getVoidTy(module.getContext()), false),
                              GlobalValue::ExternalLinkage, name, module)),
      builder_(BasicBlock::Create(module.getContext(), "entry", draft_)) {}

OpenFunction::~OpenFunction() {
  draft_->eraseFromParent();
}

Value* OpenFunction::add_parameter(Type* type) {
  return parameters_.emplace_back(std::make_unique<Argument>(type)).get();
}

Function* OpenFunction::finish() {
  builder_.CreateRetVoid();
  SmallVector<Type*> types;
  for (const auto& parameter : parameters_)
    types.push_back(parameter->getType());
  Function* function = Function::Create(FunctionType::get(builder_.getVoidTy(), types, false),
                                        GlobalValue::ExternalLinkage, "", draft_->getParent());
  function->takeName(draft_);
  function->setDoesNotThrow();
  function->splice(function->end(), draft_);
  for (auto [parameter, argument] : zip_equal(parameters_, function->args()))
    parameter->replaceAllUsesWith(&argument);
  return function;
}

BasicBlock* new_block(IRBuilderBase& builder, const Twine& name) {
  return BasicBlock::Create(builder.getContext(), name, builder.GetInsertBlock()->getParent());
}

Value* new_local(IRBuilderBase& builder, Type* type, unsigned elements) {
  BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  IRBuilder<> at_entry(&entry, entry.begin());
  return at_entry.CreateAlloca(elements == 1 ? type : ArrayType::get(type, elements));
}

bool fits_word(const Type* type) {
  if (type->isPointerTy())
    return type->getPointerAddressSpace() == 0;
  TypeSize bits = type->getPrimitiveSizeInBits();
  return !bits.isScalable() && bits > 0 && bits <= 64;
}

Value* to_word(IRBuilderBase& builder, Value* value) {
  Type* type = value->getType();
  if (type->isPointerTy())
    return builder.CreatePtrToInt(value, builder.getInt64Ty());
  Value* bits = builder.CreateBitCast(value, builder.getIntNTy(type->getPrimitiveSizeInBits()));
  return builder.CreateSExt(bits, builder.getInt64Ty());
}

Value* from_word(IRBuilderBase& builder, Value* word, Type* type) {
  if (type->isPointerTy())
    return builder.CreateIntToPtr(word, type);
  return builder.CreateBitCast(builder.CreateTrunc(word, builder.getIntNTy(type->getPrimitiveSizeInBits())),
                               type);
}

Value* word_at(IRBuilderBase& builder, Value* words, std::uint64_t index) {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), words, index);
}

} // namespace perch::compiler
