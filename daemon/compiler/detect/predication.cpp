#include "daemon/compiler/detect/predication.h"
#include "daemon/compiler/detect/piece.h"
#include "daemon/compiler/nest/loop_analyses.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned most_branches = 32; // Each takes fresh analyses.
constexpr unsigned deepest_condition = 6;

/// One side of an `if`.
struct Arm {
  BranchInst* branch = nullptr;
  bool taken_if = true;
  BasicBlock* merge = nullptr;
  SmallSetVector<BasicBlock*, 16> blocks;
};

bool depends_on_data(const Value* value, const Loop& loop, unsigned depth = 0) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (isa<FCmpInst>(value) || is_piece(*value))
    return true;
  if (!instruction || !loop.contains(instruction) || depth > deepest_condition)
    return false;
  if (const auto* load = dyn_cast<LoadInst>(instruction))
    return !loop.isLoopInvariant(load->getPointerOperand());
  return any_of(instruction->operands(),
                [&](const Value* part) { return depends_on_data(part, loop, depth + 1); });
}

/// Such an instruction must not run, or does not mean the same, when the condition is false.
bool needs_condition(const Instruction& instruction) {
  return !isa<PHINode>(instruction) && !instruction.isTerminator() &&
         (instruction.mayReadOrWriteMemory() || !isSafeToSpeculativelyExecute(&instruction));
}

class Finder {
public:
  explicit Finder(Function& function)
      : function_(function), analyses_(function), post_dominators_(function) {}

  std::optional<Arm> find() {
    // Outer arms come first, because one that holds a predicated arm is left alone.
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function_)) {
      auto* branch = dyn_cast<BranchInst>(block->getTerminator());
      const Loop* around = analyses_.loops.getLoopFor(block);
      if (!around || around->isInnermost() || !branch || !branch->isConditional() ||
          !depends_on_data(branch->getCondition(), *around))
        continue;
      const DomTreeNode* merge = post_dominators_.getNode(block)->getIDom();
      for (bool taken_if : {true, false})
        if (auto arm = merge ? arm_of(*branch, taken_if, merge->getBlock(), *around) : std::nullopt;
            arm && pays(*arm, *around))
          return arm;
    }
    return std::nullopt;
  }

private:
  /// Nothing unless the branch is the only way in, and the merge the only way out.
  std::optional<Arm> arm_of(BranchInst& branch, bool taken_if, BasicBlock* merge, const Loop& around) const {
    BasicBlock* first = branch.getSuccessor(taken_if ? 0 : 1);
    Arm arm{&branch, taken_if, merge};
    if (!merge || !around.contains(arm.merge) || arm.merge == around.getHeader() || first == arm.merge)
      return std::nullopt;
    arm.blocks.insert(first);
    for (unsigned i = 0; i < arm.blocks.size(); ++i) {
      BasicBlock* block = arm.blocks[i];
      if (!around.contains(block) || !isa<BranchInst, SwitchInst>(block->getTerminator()) ||
          !analyses_.dominators.dominates(BasicBlockEdge(branch.getParent(), first), block))
        return std::nullopt;
      for (BasicBlock* next : successors(block))
        if (next != arm.merge)
          arm.blocks.insert(next);
    }
    return arm;
  }

  /// True if the arm holds loops, and nothing else in it would keep `around` out of a nest.
  bool pays(const Arm& arm, const Loop& around) {
    auto is_fixed = [&](const SCEV* value) {
      return !isa<SCEVCouldNotCompute>(value) && !SCEVExprContains(value, [&](const SCEV* part) {
        const auto* leaf = dyn_cast<SCEVUnknown>(part);
        return leaf && !around.isLoopInvariant(leaf->getValue());
      });
    };
    bool has_loop = false;
    for (BasicBlock* block : arm.blocks) {
      if (analyses_.loops.isLoopHeader(block) &&
          !is_fixed(analyses_.evolution.getBackedgeTakenCount(analyses_.loops.getLoopFor(block))))
        return false;
      if (auto* inner = dyn_cast<BranchInst>(block->getTerminator());
          inner && inner->isConditional() && isa<Constant>(inner->getCondition()))
        return false;
      has_loop |= analyses_.loops.isLoopHeader(block);
      for (Instruction& instruction : *block) {
        Value* address = getLoadStorePointerOperand(&instruction);
        if (address ? !is_fixed(analyses_.evolution.getSCEV(address))
                    : instruction.mayReadOrWriteMemory() || isa<AllocaInst>(instruction))
          return false;
      }
    }
    return has_loop;
  }

  Function& function_;
  LoopAnalyses analyses_;
  PostDominatorTree post_dominators_;
};

/// Moves the block's effects, and what depends on them, under the condition. Otherwise their values are zero.
void predicate(BasicBlock& block, Value* condition) {
  SmallSetVector<Instruction*, 16> moved;
  for (Instruction& instruction : make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator()))
    if (needs_condition(instruction) || any_of(instruction.operands(), [&](Value* operand) {
          return moved.contains(dyn_cast<Instruction>(operand));
        }))
      moved.insert(&instruction);
  if (moved.empty())
    return;

  Instruction* end = block.getTerminator();
  Instruction* guarded = SplitBlockAndInsertIfThen(condition, end->getIterator(), /*Unreachable=*/false);
  for (Instruction* instruction : moved)
    instruction->moveBefore(guarded->getIterator());
  for (Instruction* instruction : moved) {
    if (!instruction->isUsedOutsideOfBlock(guarded->getParent()))
      continue;
    PHINode* phi = PHINode::Create(instruction->getType(), 2, "", end->getParent()->begin());
    instruction->replaceUsesOutsideBlock(phi, guarded->getParent());
    phi->addIncoming(instruction, guarded->getParent());
    phi->addIncoming(Constant::getNullValue(instruction->getType()), &block);
  }
}

/// Turns `if (c) A else B` into `if (c) A; if (!c) B`, where A is the arm.
void put_else_after(Arm& arm) {
  BasicBlock* head = arm.branch->getParent();
  BasicBlock* other = arm.branch->getSuccessor(arm.taken_if ? 1 : 0);
  SmallSetVector<BasicBlock*, 4> last;
  for (BasicBlock* source : predecessors(arm.merge))
    if (arm.blocks.contains(source))
      last.insert(source);
  BasicBlock* end = SplitBlockPredecessors(arm.merge, last.getArrayRef(), ".then");
  arm.blocks.insert(end);
  BasicBlock* between = end->splitBasicBlock(end->getTerminator(), "between");
  for (PHINode& phi : arm.merge->phis()) {
    PHINode* passed = PHINode::Create(phi.getType(), 2, "", between->begin());
    passed->addIncoming(phi.getIncomingValueForBlock(between), end);
    passed->addIncoming(Constant::getNullValue(phi.getType()), head);
    phi.setIncomingValueForBlock(between, passed);
  }
  other->replacePhiUsesWith(head, between);
  ReplaceInstWithInst(between->getTerminator(),
                      BranchInst::Create(arm.taken_if ? arm.merge : other, arm.taken_if ? other : arm.merge,
                                         arm.branch->getCondition()));
  arm.branch->setSuccessor(arm.taken_if ? 1 : 0, between);
  arm.merge = between;
}

void predicate(Arm& arm) {
  if (!is_contained(arm.branch->successors(), arm.merge))
    put_else_after(arm);
  IRBuilder<> builder(arm.branch);
  Value* condition =
      arm.taken_if ? arm.branch->getCondition() : builder.CreateNot(arm.branch->getCondition());
  SmallSetVector<BasicBlock*, 4> last;
  for (BasicBlock* source : predecessors(arm.merge))
    if (arm.blocks.contains(source))
      last.insert(source);
  // An arm that ran idly passes on the values that skipping it would have.
  BasicBlock* leaving = SplitBlockPredecessors(arm.merge, last.getArrayRef(), ".arm");
  builder.SetInsertPoint(leaving->getTerminator());
  for (PHINode& phi : arm.merge->phis())
    phi.setIncomingValueForBlock(leaving,
                                 builder.CreateSelect(condition, phi.getIncomingValueForBlock(leaving),
                                                      phi.getIncomingValueForBlock(arm.branch->getParent())));
  for (BasicBlock* block : arm.blocks)
    predicate(*block, condition);
}

} // namespace

Predication::Predication(Function& function) {
  while (conditions_.size() < most_branches) {
    std::optional<Arm> arm = Finder(function).find();
    if (!arm)
      break;
    predicate(*arm);
    // A use beside the branch is kept up to date, as the branch's own would be, when later steps move values.
    conditions_.emplace_back(arm->branch,
                             new FreezeInst(arm->branch->getCondition(), "", arm->branch->getIterator()));
    arm->branch->setCondition(ConstantInt::getBool(function.getContext(), arm->taken_if));
  }
}

Predication::~Predication() {
  for (auto [branch, holder] : conditions_) {
    branch->setCondition(holder->getOperand(0));
    holder->eraseFromParent();
  }
}

} // namespace perch::compiler
