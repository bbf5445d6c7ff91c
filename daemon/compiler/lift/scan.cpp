#include "daemon/compiler/lift/scan.h"

#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/walker.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr std::uint64_t buffer_bytes = 16384;
constexpr std::uint64_t most_values = std::uint64_t{1} << 32;

} // namespace

Function* define_scan(Module& module, IntegerType* type, std::uint64_t stride) {
  IRBuilder<> builder(module.getContext());
  Type* word = builder.getInt64Ty();
  Type* pointer = builder.getPtrTy();
  Function* scan =
      Function::Create(FunctionType::get(StructType::get(type, type), {pointer, pointer, word}, false),
                       GlobalValue::InternalLinkage, "perch.scan", module);
  // So that a call is dropped where only the nest's size is wanted.
  scan->setOnlyReadsMemory();
  scan->setWillReturn();
  scan->setDoesNotThrow();
  scan->addFnAttr(Attribute::NoInline);
  scan->addFnAttr(generated_attribute);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", scan));

  const std::uint64_t size = type->getBitWidth() / 8;
  const std::uint64_t at_once = (buffer_bytes - size) / stride + 1;
  Value* lowest = builder.getInt(APInt::getSignedMinValue(type->getBitWidth()));
  Value* highest = builder.getInt(APInt::getSignedMaxValue(type->getBitWidth()));
  Value* buffer = new_local(builder, word, buffer_bytes / sizeof(std::uint64_t));
  Value* least = new_local(builder, type);
  Value* greatest = new_local(builder, type);
  builder.CreateStore(highest, least);
  builder.CreateStore(lowest, greatest);
  auto give_up_unless = [&](Value* condition) {
    emit_if(builder, builder.CreateNot(condition), [&] {
      builder.CreateAggregateRet(std::array{lowest, highest}.data(), 2);
      builder.SetInsertPoint(new_block(builder, "unreached"));
    });
  };
  auto offset = [&](Value* index) { return builder.CreateMul(index, builder.getInt64(stride)); };

  Value* last = builder.CreateSub(scan->getArg(2), builder.getInt64(1));
  give_up_unless(builder.CreateICmpULT(last, builder.getInt64(most_values)));
  emit_loop(builder, builder.getInt64(0), last, builder.getInt64(at_once), [&](Value* done) {
    Value* end = builder.CreateBinaryIntrinsic(Intrinsic::smin, builder.CreateSub(last, done),
                                               builder.getInt64(at_once - 1));
    give_up_unless(builder.CreateIsNotNull(
        builder.CreateCall(FunctionType::get(word, {pointer, pointer, word}, false), scan->getArg(0),
                           {buffer, builder.CreatePtrAdd(scan->getArg(1), offset(done)),
                            builder.CreateAdd(offset(end), builder.getInt64(size))})));
    emit_loop(builder, builder.getInt64(0), end, builder.getInt64(1), [&](Value* index) {
      Value* value = builder.CreateAlignedLoad(type, builder.CreatePtrAdd(buffer, offset(index)), Align(1));
      for (auto [cell, pick] : {std::pair(least, Intrinsic::smin), std::pair(greatest, Intrinsic::smax)})
        builder.CreateStore(builder.CreateBinaryIntrinsic(pick, builder.CreateLoad(type, cell), value), cell);
    });
  });
  Value* found[] = {builder.CreateLoad(type, least), builder.CreateLoad(type, greatest)};
  builder.CreateAggregateRet(found, 2);
  return scan;
}

} // namespace perch::compiler
