#include "daemon/compiler/emit/opencl/lower.h"

#include "daemon/compiler/nest/decline.h"
#include "daemon/compiler/nest/helpers.h"
#include "daemon/compiler/nest/passes.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

void branch_instead(Instruction& terminator, BasicBlock* to) {
  IRBuilder<>(&terminator).CreateBr(to);
  terminator.eraseFromParent();
}

/// emit_loop tests once ahead of a loop and again at its end. A `for` statement has one test, at the top.
void test_loops_first(Function& kernel) {
  for (BasicBlock* body : to_vector(make_pointer_range(kernel))) {
    auto* counter = dyn_cast<PHINode>(&body->front());
    if (!counter)
      continue;
    auto* entry = cast<BranchInst>(counter->getIncomingBlock(0)->getTerminator());
    auto* again = cast<BranchInst>(counter->getIncomingBlock(1)->getTerminator());
    Value* last = cast<ICmpInst>(again->getCondition())->getOperand(1);
    IRBuilder<> builder(BasicBlock::Create(kernel.getContext(), "", &kernel, body));
    counter->moveBefore(*builder.GetInsertBlock(), builder.GetInsertPoint());
    builder.CreateCondBr(builder.CreateICmpSLE(counter, last), body, again->getSuccessor(1));
    branch_instead(*entry, counter->getParent());
    branch_instead(*again, counter->getParent());
  }
}

/// A statement's overflow only makes a value that nothing may depend on, where C's would be undefined. So
/// its flags go, and those that remain are on the emitters' own arithmetic, which cannot overflow.
void inline_calls(Function& function) {
  SmallVector<CallBase*> calls;
  for (Instruction& instruction : instructions(function))
    if (helper_of(instruction))
      calls.push_back(cast<CallBase>(&instruction));
  for (CallBase* call : calls) {
    Function& callee = *call->getCalledFunction();
    inline_calls(callee);
    for (Instruction& instruction : instructions(callee))
      instruction.dropPoisonGeneratingAnnotations();
    InlineFunctionInfo info;
    if (!InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false).isSuccess())
      cannot_express("calls a function that cannot be inlined");
  }
}

void skip_dead_end(BasicBlock& block) {
  auto* branch = dyn_cast<BranchInst>(block.getTerminator());
  for (unsigned way = 0; branch && branch->isConditional() && way < 2; ++way)
    if (isa<UnreachableInst>(branch->getSuccessor(way)->getTerminator()))
      branch->setCondition(ConstantInt::getBool(block.getContext(), way == 1));
}

void simplify(Function& kernel) {
  for (bool changed = true; changed;) {
    run_passes(&kernel, "early-cse,instsimplify,adce");
    changed = false;
    for (BasicBlock& block : kernel) {
      skip_dead_end(block);
      changed |= ConstantFoldTerminator(&block, true);
    }
    changed |= removeUnreachableBlocks(kernel);
    for (BasicBlock& block : make_early_inc_range(kernel))
      MergeBlockIntoPredecessor(&block);
  }
}

/// Simplifying has merged equal addresses, and left the bare base where the index is zero.
void unshare_addresses(Function& kernel, const Units& units) {
  for (Instruction& access : instructions(kernel))
    if (isa<LoadInst, StoreInst>(access)) {
      Use& address = access.getOperandUse(isa<StoreInst>(access) ? 1 : 0);
      Value* base = base_of(address);
      IRBuilder<> builder(&access);
      Value* index = index_of(builder, address, units.lookup(base));
      address = builder.Insert(GetElementPtrInst::Create(units.lookup(base), base, index));
    }
  run_passes(&kernel, "dce");
}

} // namespace

void lower(Function& kernel, const Origins& origins) {
  test_loops_first(kernel);
  inline_calls(kernel);
  resolve_addresses(kernel);
  run_passes(&kernel, "dce,sroa<preserve-cfg>");
  simplify(kernel);

  split_aggregates(kernel);
  split_vector_casts(kernel);
  const Units units = unify_accesses(kernel, origins);
  run_passes(&kernel, "dce,scalarizer");
  legalise(kernel);
  polish(kernel);
  simplify(kernel);
  unshare_addresses(kernel, units);
}

void cannot_express(const Twine& what) {
  throw Decline("opencl", ("the nest " + what + ", which Perch cannot write in OpenCL C").str());
}

void cannot_express(const Type& type) {
  std::string name = "a struct"; // Its name would be the module's.
  if (!type.isAggregateType()) {
    name.clear();
    raw_string_ostream(name) << type;
  }
  cannot_express("computes with " + name);
}

} // namespace perch::compiler::opencl
