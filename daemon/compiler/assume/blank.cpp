#include "daemon/compiler/assume/blank.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/assume/references.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned deepest_phi = 4;

bool calls(const Value& value, StringRef name, unsigned arguments) {
  const auto* call = dyn_cast<CallBase>(&value);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->isDeclaration() && callee->getName() == name && call->arg_size() == arguments &&
         !call->isNoBuiltin();
}

/// Numba's allocator returns a record, which this turns into the address of the data.
bool is_data_of(const Value& value) {
  return calls(value, "NRT_MemInfo_data_fast", 1);
}

CallBase* allocation_behind(Value& start) {
  Value* call = is_data_of(start) ? cast<CallBase>(start).getArgOperand(0) : &start;
  const bool allocates = call != &start ? calls(*call, "NRT_MemInfo_alloc_aligned", 2)
                                        : calls(start, "malloc", 1) || calls(start, "calloc", 2);
  return allocates && cast<CallBase>(call)->getArgOperand(0)->getType()->isIntegerTy(64)
             ? cast<CallBase>(call)
             : nullptr;
}

/// False unless the value is null or from the latest run of one allocation. A phi that a loop carries could
/// hold an earlier one.
bool find_allocation(Value& start, const DominatorTree& dominators, CallBase*& found, unsigned depth = 0) {
  if (isa<ConstantPointerNull>(start))
    return true;
  if (auto* phi = dyn_cast<PHINode>(&start))
    return depth < deepest_phi &&
           all_of(
               phi->incoming_values(),
               [&](Value* source) {
                 const auto* made = dyn_cast<Instruction>(source);
                 return (!made || !dominators.dominates(phi->getParent(), made->getParent())) &&
                        find_allocation(*source, dominators, found, depth + 1);
               });
  CallBase* allocation = allocation_behind(start);
  if (!allocation || (found && found != allocation))
    return false;
  found = allocation;
  return true;
}

/// The blocks that may run between the allocation and the region.
SmallSetVector<const BasicBlock*, 16> blocks_between(const CallBase& allocation, BasicBlock& entry,
                                                     const SetVector<BasicBlock*>& region) {
  SmallSetVector<const BasicBlock*, 16> between;
  for (BasicBlock* from : predecessors(&entry))
    if (!region.contains(from))
      between.insert(from);
  for (unsigned i = 0; i < between.size(); ++i)
    if (between[i] != allocation.getParent())
      between.insert_range(predecessors(between[i]));
  return between;
}

bool leaves_blank(const Instruction& user) {
  if (const auto* fill = dyn_cast<MemSetInst>(&user))
    return isa<ConstantInt>(fill->getValue()) && cast<ConstantInt>(fill->getValue())->isZero();
  const auto* call = dyn_cast<CallBase>(&user);
  return isa<LoadInst, ICmpInst>(user) || is_check(user) || (call && counts_references(*call));
}

/// A use that lets the address escape counts as a write.
bool stays_blank(const CallBase& allocation, const SmallSetVector<const BasicBlock*, 16>& between) {
  SmallSetVector<const Value*, 16> derived;
  derived.insert(&allocation);
  for (unsigned i = 0; i < derived.size(); ++i)
    for (const User* user : derived[i]->users()) {
      const auto& instruction = *cast<Instruction>(user);
      // A select on a constant is all that an access through a link shows of its pointer.
      const bool chooses = isa<SelectInst>(user) && !isa<Constant>(user->getOperand(0));
      if (chooses || isa<GetElementPtrInst, PHINode, InsertValueInst, ExtractValueInst>(user) ||
          is_data_of(instruction))
        derived.insert(user);
      else if (between.contains(instruction.getParent()) && !leaves_blank(instruction))
        return false;
    }
  return true;
}

Value* size_of(Value& start) {
  Type* word = Type::getInt64Ty(start.getContext());
  if (auto* phi = dyn_cast<PHINode>(&start)) {
    PHINode* size = PHINode::Create(word, phi->getNumIncomingValues(), "", phi->getIterator());
    for (auto [source, from] : zip_equal(phi->incoming_values(), phi->blocks())) {
      const int known = size->getBasicBlockIndex(from);
      size->addIncoming(known < 0 ? size_of(*source) : size->getIncomingValue(known), from);
    }
    return size;
  }
  CallBase* allocation = allocation_behind(start);
  if (!allocation)
    return ConstantInt::get(word, 0);
  Value* first = allocation->getArgOperand(0);
  return calls(*allocation, "calloc", 2)
             ? IRBuilder<>(allocation).CreateMul(first, allocation->getArgOperand(1))
             : first;
}

} // namespace

Value* blank_bytes(Value& start, BasicBlock& entry, const SetVector<BasicBlock*>& region,
                   const DominatorTree& dominators) {
  auto* made = dyn_cast<Instruction>(&start);
  CallBase* allocation = nullptr;
  if (!made || region.contains(made->getParent()) || !find_allocation(start, dominators, allocation) ||
      !allocation || !stays_blank(*allocation, blocks_between(*allocation, entry, region)))
    return nullptr;
  return size_of(start);
}

} // namespace perch::compiler
