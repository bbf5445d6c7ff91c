#include "daemon/compiler/emit/opencl/lower.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

constexpr std::uint64_t widest_unit = 8;
constexpr unsigned most_lanes = 16;

std::vector<Instruction*> accesses_in(Function& kernel) {
  std::vector<Instruction*> accesses;
  for (Instruction& instruction : instructions(kernel))
    if (isa<LoadInst, StoreInst>(instruction))
      accesses.push_back(&instruction);
  return accesses;
}

Use& address_of(Instruction& access) {
  return access.getOperandUse(isa<StoreInst>(access) ? 1 : 0);
}

/// The same steps from another base.
Value* rebased(IRBuilderBase& builder, Value* address, Value* base) {
  auto* step = dyn_cast<GEPOperator>(address);
  if (!step)
    return base;
  return builder.CreateGEP(step->getSourceElementType(), rebased(builder, step->getPointerOperand(), base),
                           SmallVector<Value*>(step->indices()));
}

void resolve(Instruction& access) {
  Use& address = address_of(access);
  IRBuilder<> builder(&access);
  if (auto* cast = dyn_cast<AddrSpaceCastOperator>(base_of(address))) {
    address = rebased(builder, address, cast->getPointerOperand());
    return;
  }
  auto* choice = dyn_cast<SelectInst>(base_of(address));
  if (!choice)
    return;
  Instruction* ends[2] = {};
  SplitBlockAndInsertIfThenElse(choice->getCondition(), access.getIterator(), &ends[0], &ends[1]);
  builder.SetInsertPoint(&access);
  PHINode* loaded = isa<LoadInst>(access) ? builder.CreatePHI(access.getType(), 2) : nullptr;
  SmallVector<Instruction*, 2> copies;
  for (unsigned way = 0; way < 2; ++way) {
    builder.SetInsertPoint(ends[way]);
    Value* own = rebased(builder, address, choice->getOperand(1 + way));
    copies.push_back(builder.Insert(access.clone()));
    address_of(*copies.back()) = own;
    if (loaded)
      loaded->addIncoming(copies.back(), builder.GetInsertBlock());
  }
  if (loaded)
    access.replaceAllUsesWith(loaded);
  access.eraseFromParent();
  for (Instruction* copy : copies)
    resolve(*copy);
}

/// What stands for the type in memory: integers for pointers, and whole bytes.
Type* stored_form(Type* type, const DataLayout& layout) {
  if (type->isPtrOrPtrVectorTy())
    return layout.getIntPtrType(type);
  if (type->getScalarSizeInBits() % 8 != 0)
    return Type::getIntNTy(type->getContext(), layout.getTypeStoreSizeInBits(type));
  return type;
}

Value* converted(IRBuilderBase& builder, Value* value, Type* type) {
  if (type->isPtrOrPtrVectorTy())
    return builder.CreateIntToPtr(value, type);
  if (value->getType()->isPtrOrPtrVectorTy())
    return builder.CreatePtrToInt(value, type);
  const auto as_integer = [&](Type* any) { return builder.getIntNTy(any->getPrimitiveSizeInBits()); };
  if (as_integer(type) != as_integer(value->getType()))
    value = builder.CreateZExtOrTrunc(reinterpret(builder, value, as_integer(value->getType())),
                                      as_integer(type));
  return reinterpret(builder, value, type);
}

/// The type of all the accesses, if they have the same and are aligned for it. Otherwise a narrower integer.
Type* unit_for(ArrayRef<Instruction*> accesses, Align origin) {
  const DataLayout& layout = accesses.front()->getDataLayout();
  std::uint64_t bytes = std::min(widest_unit, origin.value());
  SmallPtrSet<Type*, 2> types;
  for (Instruction* access : accesses) {
    Type* type = stored_form(getLoadStoreType(access), layout)->getScalarType();
    types.insert(type);
    bytes = MinAlign(MinAlign(bytes, getLoadStoreAlignment(access).value()), layout.getTypeStoreSize(type));
  }
  if (types.size() == 1 && layout.getTypeStoreSize(*types.begin()) == bytes)
    return *types.begin();
  return Type::getIntNTy(accesses.front()->getContext(), 8 * bytes);
}

Value* pack(IRBuilderBase& builder, Value* vector) {
  auto* type = cast<FixedVectorType>(vector->getType());
  SmallVector<Value*> lanes;
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane)
    lanes.push_back(builder.CreateExtractElement(vector, lane));
  std::string name = pack_name.str();
  raw_string_ostream(name) << *type;
  auto* signature = FunctionType::get(type, SmallVector<Type*>(lanes.size(), type->getElementType()), false);
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, signature),
                            lanes);
}

/// Does the access as one of a unit, one of a vector of units, or one for each unit.
void in_units(Instruction& access, Type* unit) {
  const DataLayout& layout = access.getDataLayout();
  IRBuilder<> builder(&access);
  Type* form = stored_form(getLoadStoreType(&access), layout);
  const std::uint64_t unit_bytes = layout.getTypeStoreSize(unit);
  const unsigned units = layout.getTypeStoreSize(form) / unit_bytes;
  Type* whole = units == 1 ? unit : FixedVectorType::get(unit, units);
  const bool at_once = isPowerOf2_32(units) && units <= most_lanes;
  const bool one_cast = at_once && !form->isVectorTy() && form->getPrimitiveSizeInBits() <= 64;
  const Align alignment = at_once ? getLoadStoreAlignment(&access) : Align(unit_bytes);
  Value* first = index_of(builder, address_of(access), unit);
  const auto address = [&](unsigned offset) {
    Value* index = offset == 0 ? first : builder.CreateAdd(first, ConstantInt::get(first->getType(), offset));
    return builder.CreateGEP(unit, base_of(address_of(access)), index);
  };

  if (auto* store = dyn_cast<StoreInst>(&access)) {
    Value* value = converted(builder, store->getValueOperand(), form);
    if (one_cast && !isa<Constant>(value))
      value = builder.CreateBitCast(value, whole);
    else if (value = reinterpret(builder, value, whole); at_once && units > 1)
      value = pack(builder, value);
    for (unsigned i = 0; i < (at_once ? 1 : units); ++i) {
      Value* part = at_once ? value : builder.CreateExtractElement(value, i);
      builder.CreateAlignedStore(part, address(i), alignment);
    }
  } else {
    Value* value = PoisonValue::get(whole);
    for (unsigned i = 0; i < (at_once ? 1 : units); ++i) {
      Value* part = builder.CreateAlignedLoad(at_once ? whole : unit, address(i), alignment);
      value = at_once ? part : builder.CreateInsertElement(value, part, i);
    }
    value = one_cast ? builder.CreateBitCast(value, form) : reinterpret(builder, value, form);
    access.replaceAllUsesWith(converted(builder, value, access.getType()));
  }
  access.eraseFromParent();
}

} // namespace

Value* base_of(Value* address) {
  while (auto* step = dyn_cast<GEPOperator>(address))
    address = step->getPointerOperand();
  return address;
}

// In a buffer the sum may wrap, as abi::Array allows. Local memory is small.
Value* index_of(IRBuilderBase& builder, Value* address, Type* unit) {
  const DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  const bool local = address->getType()->getPointerAddressSpace() == local_address_space;
  SmallMapVector<Value*, APInt, 4> terms;
  APInt constant(64, 0);
  while (auto* step = dyn_cast<GEPOperator>(address)) {
    if (!step->collectOffset(layout, 64, terms, constant))
      cannot_express(*step->getSourceElementType());
    address = step->getPointerOperand();
  }
  const unsigned unit_shift = Log2_64(layout.getTypeStoreSize(unit));
  unsigned shift = std::min(unit_shift, constant.countr_zero());
  for (const auto& [value, scale] : terms)
    shift = std::min(shift, scale.countr_zero());

  IntegerType* type = local ? builder.getInt32Ty() : builder.getInt64Ty();
  const auto number = [&](const APInt& bytes) {
    return builder.getInt(bytes.ashr(shift).trunc(type->getBitWidth()));
  };
  Value* sum = nullptr;
  const auto add = [&](Value* term) { sum = sum ? builder.CreateAdd(sum, term, "", false, local) : term; };
  for (const auto& [value, scale] : reverse(terms)) {
    Value* term = builder.CreateSExtOrTrunc(value, type);
    add(number(scale)->isOne() ? term : builder.CreateMul(term, number(scale), "", false, local));
  }
  if (!sum || !constant.isZero())
    add(number(constant));
  return shift == unit_shift ? sum : builder.CreateLShr(sum, unit_shift - shift);
}

void resolve_addresses(Function& kernel) {
  for (Instruction* access : accesses_in(kernel))
    resolve(*access);
}

Units unify_accesses(Function& kernel, const Origins& origins) {
  MapVector<Value*, SmallVector<Instruction*>> by_base;
  for (Instruction* access : accesses_in(kernel))
    by_base[base_of(address_of(*access))].push_back(access);
  Units units;
  for (const auto& [base, accesses] : by_base) {
    const auto* local = dyn_cast<GlobalVariable>(base);
    if (!origins.contains(base) && (!local || local->getAddressSpace() != local_address_space))
      cannot_express("reaches memory outside its arrays");
    Type* unit = units[base] = unit_for(accesses, local ? local->getAlign().valueOrOne() : origins.at(base));
    for (Instruction* access : accesses)
      in_units(*access, unit);
  }
  return units;
}

} // namespace perch::compiler::opencl
