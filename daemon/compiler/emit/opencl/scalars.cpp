// Takes structs and vectors apart, where LLVM's own scalarizer does not.

#include "daemon/compiler/emit/opencl/lower.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

using Path = SmallVector<unsigned, 2>;

void each_field(Type* type, const Path& path, function_ref<void(const Path&, Type*)> visit) {
  if (!type->isAggregateType())
    return visit(path, type);
  const unsigned fields = type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements();
  for (unsigned field = 0; field < fields; ++field) {
    Path longer = path;
    longer.push_back(field);
    each_field(ExtractValueInst::getIndexedType(type, field), longer, visit);
  }
}

/// Does to one field what the instruction does to all.
Value* on_field(Instruction& whole, const Path& path, Type* type) {
  IRBuilder<> builder(&whole);
  const auto field = [&](unsigned operand) {
    return builder.CreateExtractValue(whole.getOperand(operand), path);
  };
  if (auto* phi = dyn_cast<PHINode>(&whole)) {
    PHINode* own = builder.CreatePHI(type, phi->getNumIncomingValues());
    for (auto [operand, from] : enumerate(phi->blocks())) {
      builder.SetInsertPoint(from->getTerminator());
      const int earlier = own->getBasicBlockIndex(from);
      own->addIncoming(earlier < 0 ? field(operand) : own->getIncomingValue(earlier), from);
    }
    return own;
  }
  if (isa<FreezeInst>(whole))
    return builder.CreateFreeze(field(0));
  if (isa<SelectInst>(whole)) {
    Value* yes = field(1);
    return builder.CreateSelect(whole.getOperand(0), yes, field(2));
  }
  SmallVector<Value*> indices{builder.getInt32(0)};
  for (unsigned index : path)
    indices.push_back(builder.getInt32(index));
  const std::int64_t offset = whole.getDataLayout().getIndexedOffsetInType(getLoadStoreType(&whole), indices);
  Value* address = builder.CreatePtrAdd(getLoadStorePointerOperand(&whole), builder.getInt64(offset));
  const Align alignment = commonAlignment(getLoadStoreAlignment(&whole), offset);
  if (isa<LoadInst>(whole))
    return builder.CreateAlignedLoad(type, address, alignment);
  return builder.CreateAlignedStore(field(0), address, alignment);
}

void split(Instruction& whole, Type* type) {
  IRBuilder<> builder(whole.getParent(),
                      isa<PHINode>(whole) ? whole.getParent()->getFirstInsertionPt() : whole.getIterator());
  Value* joined = PoisonValue::get(type);
  each_field(type, {}, [&](const Path& path, Type* own) {
    Value* field = on_field(whole, path, own);
    if (!isa<StoreInst>(whole))
      joined = builder.CreateInsertValue(joined, field, path);
  });
  if (!isa<StoreInst>(whole))
    whole.replaceAllUsesWith(joined);
  whole.eraseFromParent();
}

unsigned lanes_of(const Type* type) {
  return type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1;
}

} // namespace

void split_aggregates(Function& kernel) {
  for (Instruction* whole : to_vector(make_pointer_range(instructions(kernel)))) {
    Type* type = isa<StoreInst>(whole) ? getLoadStoreType(whole) : whole->getType();
    if (type->isAggregateType() && isa<PHINode, SelectInst, FreezeInst, LoadInst, StoreInst>(whole))
      split(*whole, type);
  }
  for (Instruction& instruction : instructions(kernel))
    if (auto* read = dyn_cast<ExtractValueInst>(&instruction); read && !read->getType()->isAggregateType())
      if (Value* field = FindInsertedValue(read->getAggregateOperand(), read->getIndices()))
        read->replaceAllUsesWith(field);
}

Value* reinterpret(IRBuilderBase& builder, Value* value, Type* type) {
  if (value->getType() == type)
    return value;
  const unsigned from_bits = value->getType()->getScalarSizeInBits();
  const unsigned to_bits = type->getScalarSizeInBits();
  Value* result = PoisonValue::get(type);
  for (unsigned lane = 0; lane < lanes_of(type); ++lane) {
    const unsigned start = lane * to_bits;
    Value* bits = nullptr;
    for (unsigned at = start - start % from_bits; at < start + to_bits; at += from_bits) {
      Value* part =
          value->getType()->isVectorTy() ? builder.CreateExtractElement(value, at / from_bits) : value;
      part = builder.CreateBitCast(part, builder.getIntNTy(from_bits));
      if (at < start)
        part = builder.CreateLShr(part, start - at);
      part = builder.CreateZExtOrTrunc(part, builder.getIntNTy(to_bits));
      if (at > start)
        part = builder.CreateShl(part, at - start);
      bits = bits ? builder.CreateOr(bits, part) : part;
    }
    bits = builder.CreateBitCast(bits, type->getScalarType());
    result = type->isVectorTy() ? builder.CreateInsertElement(result, bits, lane) : bits;
  }
  return result;
}

void split_vector_casts(Function& kernel) {
  for (Instruction& cast : make_early_inc_range(instructions(kernel)))
    if (isa<BitCastInst>(cast) &&
        (cast.getType()->isVectorTy() || cast.getOperand(0)->getType()->isVectorTy())) {
      IRBuilder<> builder(&cast);
      cast.replaceAllUsesWith(reinterpret(builder, cast.getOperand(0), cast.getType()));
      cast.eraseFromParent();
    }
}

} // namespace perch::compiler::opencl
