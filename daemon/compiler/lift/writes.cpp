#include "daemon/compiler/lift/writes.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <polly/ScopInfo.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr std::uint64_t member_distance = 256; // Arrays within one struct start further apart than this.

bool any_store(polly::Scop& scop, function_ref<bool(Value&)> test) {
  return any_of(scop.blocks(), [&](BasicBlock* block) {
    return any_of(*block, [&](Instruction& instruction) {
      return isa<StoreInst>(instruction) && test(*getLoadStorePointerOperand(&instruction));
    });
  });
}

/// Detection has globals that stand for any pointer.
bool is_own_object(const Value* object) {
  return isIdentifiedObject(object) && !object->getName().starts_with("perch.");
}

bool are_distinct(const Value* a, const Value* b) {
  return a != b &&
         ((is_own_object(a) && is_own_object(b)) || (isIdentifiedFunctionLocal(a) && isa<Argument>(b)) ||
          (isIdentifiedFunctionLocal(b) && isa<Argument>(a)));
}

/// Where an array starts: a pointer or the address that it is loaded from, and the constant part of the rest.
struct Start {
  const SCEV* base = nullptr;
  bool loaded = false;
  APInt offset{64, 0};
};

Start start_of(Value* pointer, ScalarEvolution& evolution) {
  Start start;
  for (GEPOperator* step = nullptr; (step = dyn_cast<GEPOperator>(pointer));
       pointer = step->getPointerOperand()) {
    SmallMapVector<Value*, APInt, 4> strides;
    (void)step->collectOffset(evolution.getDataLayout(), 64, strides, start.offset);
  }
  auto* load = dyn_cast<LoadInst>(pointer);
  start.loaded = load != nullptr;
  start.base = load ? evolution.getSCEV(load->getPointerOperand())
                    : evolution.getPointerBase(evolution.getSCEV(pointer));
  return start;
}

} // namespace

bool is_surely_unwritten(polly::Scop& scop, const Value& pointer) {
  const Value* object = getUnderlyingObject(&pointer);
  if (const auto* global = dyn_cast<GlobalVariable>(object); global && global->isConstant())
    return true;
  return !any_store(scop, [&](Value& target) { return !are_distinct(object, getUnderlyingObject(&target)); });
}

bool seems_written(polly::Scop& scop, Value& pointer) {
  const Start read = start_of(&pointer, *scop.getSE());
  return any_store(scop, [&](Value& target) {
    const Start written = start_of(&target, *scop.getSE());
    return written.base == read.base && written.loaded == read.loaded &&
           (written.offset - read.offset).abs().ult(member_distance);
  });
}

} // namespace perch::compiler
