#include "daemon/compiler/normalise/rewrites.h"

#include "daemon/compiler/normalise/steering.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr std::uint64_t longest_expanded_copy = 32; // In pieces.
constexpr unsigned most_split_accesses = 256;

void expand_copy(MemIntrinsic& call, std::uint64_t bytes) {
  auto* copy = dyn_cast<MemTransferInst>(&call);
  Align alignment = std::min(call.getDestAlign().valueOrOne(), Align(8));
  if (copy)
    alignment = std::min(alignment, copy->getSourceAlign().valueOrOne());
  alignment = commonAlignment(alignment, bytes);
  std::uint64_t piece = alignment.value();
  if (bytes / piece > longest_expanded_copy)
    return;

  IRBuilder<> builder(&call);
  IntegerType* type = builder.getIntNTy(8 * piece);
  auto at = [&](Value* start, std::uint64_t i) { return builder.CreateConstInBoundsGEP1_64(type, start, i); };
  // All the loads come first, because the ranges of a memmove may overlap.
  SmallVector<Value*> values;
  for (std::uint64_t i = 0; i < bytes / piece; ++i)
    values.push_back(copy ? builder.CreateAlignedLoad(type, at(copy->getRawSource(), i), alignment)
                          : builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(call).getValue(), type),
                                              builder.getInt(APInt::getSplat(8 * piece, APInt(8, 1)))));
  for (auto [i, value] : enumerate(values))
    builder.CreateAlignedStore(value, at(call.getRawDest(), i), alignment);
  call.eraseFromParent();
}

/// Returns the block that tests the second half, if the branch had two.
BasicBlock* split_short_circuit(BranchInst& branch) {
  Value* first = nullptr;
  Value* second = nullptr;
  if (!branch.isConditional() || !isa<SelectInst>(branch.getCondition()) ||
      branch.getSuccessor(0) == branch.getSuccessor(1))
    return nullptr;
  bool both = match(branch.getCondition(), m_LogicalAnd(m_Value(first), m_Value(second)));
  if (!both && !match(branch.getCondition(), m_LogicalOr(m_Value(first), m_Value(second))))
    return nullptr;

  BasicBlock* head = branch.getParent();
  BasicBlock* early = branch.getSuccessor(both ? 1 : 0);
  BasicBlock* tail = head->splitBasicBlock(&branch);
  branch.setCondition(second);
  ReplaceInstWithInst(head->getTerminator(),
                      BranchInst::Create(both ? tail : early, both ? early : tail, first));
  for (PHINode& phi : early->phis())
    phi.addIncoming(phi.getIncomingValueForBlock(tail), head);
  return tail;
}

/// `chain` holds the address computations between `choice` and the access, the access's own first.
void split_access(Instruction& access, SelectInst& choice, ArrayRef<Instruction*> chain,
                  SmallVectorImpl<Instruction*>& copies) {
  Instruction* arms[2] = {};
  SplitBlockAndInsertIfThenElse(choice.getCondition(), access.getIterator(), &arms[0], &arms[1]);
  PHINode* result =
      isa<LoadInst>(access) ? PHINode::Create(access.getType(), 2, "", access.getIterator()) : nullptr;
  for (unsigned arm = 0; arm < 2; ++arm) {
    Value* address = choice.getOperand(1 + arm);
    for (Instruction* step : reverse(chain)) {
      Instruction* copy = step->clone();
      copy->setOperand(0, address);
      copy->insertBefore(arms[arm]->getIterator());
      address = copy;
    }
    Instruction* copy = access.clone();
    copy->setOperand(result ? LoadInst::getPointerOperandIndex() : StoreInst::getPointerOperandIndex(),
                     address);
    copy->insertBefore(arms[arm]->getIterator());
    copies.push_back(copy);
    if (result)
      result->addIncoming(copy, copy->getParent());
  }
  if (result)
    access.replaceAllUsesWith(result);
  access.eraseFromParent();
}

} // namespace

void drop_hints(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    instruction.setMetadata(LLVMContext::MD_alias_scope, nullptr);
    instruction.setMetadata(LLVMContext::MD_noalias, nullptr);
    if (isa<AssumeInst, NoAliasScopeDeclInst, LifetimeIntrinsic>(instruction) ||
        match(&instruction, m_Intrinsic<Intrinsic::prefetch>()))
      instruction.eraseFromParent();
  }
}

void clear_fast_math(Function& function) {
  for (Instruction& instruction : instructions(function))
    if (isa<FPMathOperator>(instruction))
      instruction.copyFastMathFlags(FastMathFlags());
}

void split_multiply_adds(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!match(&instruction, m_Intrinsic<Intrinsic::fmuladd>()))
      continue;
    IRBuilder<> builder(&instruction);
    builder.setFastMathFlags(instruction.getFastMathFlags());
    Value* product = builder.CreateFMul(instruction.getOperand(0), instruction.getOperand(1));
    instruction.replaceAllUsesWith(builder.CreateFAdd(product, instruction.getOperand(2)));
    instruction.eraseFromParent();
  }
}

void expand_short_copies(Function& function) {
  for (Instruction* instruction : instructions_in_loops(function))
    if (auto* call = dyn_cast<MemIntrinsic>(instruction); isa<MemTransferInst, MemSetInst>(instruction))
      if (auto* length = dyn_cast<ConstantInt>(call->getLength()); length && !call->isVolatile())
        expand_copy(*call, length->getLimitedValue());
}

void split_subscripts(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* whole = dyn_cast<GetElementPtrInst>(&instruction);
    if (!whole || whole->getNumIndices() < 2 || whole->getType()->isVectorTy())
      continue;
    const DataLayout& layout = function.getDataLayout();
    IRBuilder<> builder(whole);
    Value* address = whole->getPointerOperand();
    for (auto step = gep_type_begin(whole); step != gep_type_end(whole); ++step) {
      Value* index = step.getOperand();
      Type* unit = builder.getInt8Ty();
      if (StructType* record = step.getStructTypeOrNull())
        index = builder.getInt64(
            layout.getStructLayout(record)->getElementOffset(cast<ConstantInt>(index)->getZExtValue()));
      else
        unit = ArrayType::get(unit, step.getSequentialElementStride(layout));
      if (!match(index, m_Zero()))
        address = builder.CreateGEP(unit, address, index, "", whole->getNoWrapFlags());
    }
    whole->replaceAllUsesWith(address);
    whole->eraseFromParent();
  }
}

void name_extremes(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    Value* a = nullptr;
    Value* b = nullptr;
    if (!isa<SelectInst>(instruction) || !instruction.getType()->isIntegerTy())
      continue;
    if (match(instruction.getOperand(0), m_Not(m_Value(a)))) {
      instruction.setOperand(0, a);
      cast<SelectInst>(instruction).swapValues();
      instruction.swapProfMetadata();
    }
    SelectPatternFlavor flavor = matchSelectPattern(&instruction, a, b).Flavor;
    if (!SelectPatternResult::isMinOrMax(flavor))
      continue;
    instruction.replaceAllUsesWith(
        IRBuilder<>(&instruction).CreateBinaryIntrinsic(getMinMaxIntrinsic(flavor), a, b));
    instruction.eraseFromParent();
  }
}

void hide_dead_ends(Function& function) {
  for (BasicBlock& block : function)
    if (auto* choice = dyn_cast<SwitchInst>(block.getTerminator());
        choice && choice->getNumCases() > 0 && choice->defaultDestUnreachable()) {
      choice->getDefaultDest()->removePredecessor(&block);
      choice->setDefaultDest(choice->case_begin()->getCaseSuccessor());
      choice->removeCase(choice->case_begin());
      choice->setMetadata(LLVMContext::MD_prof, nullptr);
    }
  EliminateUnreachableBlocks(function);
  for (BasicBlock* block : to_vector(make_pointer_range(function)))
    if (isa<UnreachableInst>(block->getTerminator()) && !block->isEHPad())
      block->splitBasicBlock(block->getFirstInsertionPt());
}

void split_short_circuits(Function& function) {
  SmallVector<BasicBlock*> blocks(make_pointer_range(function));
  while (!blocks.empty()) {
    BasicBlock* block = blocks.pop_back_val();
    if (auto* branch = dyn_cast<BranchInst>(block->getTerminator()))
      if (BasicBlock* tail = split_short_circuit(*branch))
        blocks.append({block, tail});
  }
}

void split_chosen_addresses(Function& function) {
  SmallVector<Instruction*> in_loops = instructions_in_loops(function);
  SmallPtrSet<const Instruction*, 32> varying(from_range, in_loops);
  // Choices within choices multiply, so their number is limited.
  for (unsigned splits = 0; !in_loops.empty() && splits < most_split_accesses;) {
    Instruction* access = in_loops.pop_back_val();
    Value* address = getLoadStorePointerOperand(access);
    SmallVector<Instruction*> chain;
    for (; isa_and_present<GetElementPtrInst>(address); address = chain.back()->getOperand(0))
      chain.push_back(cast<Instruction>(address));
    // Were the condition poison, so would the address be, and the access would be undefined already.
    if (auto* choice = dyn_cast_if_present<SelectInst>(address); choice && varying.contains(choice)) {
      split_access(*access, *choice, chain, in_loops);
      ++splits;
    }
  }
}

} // namespace perch::compiler
