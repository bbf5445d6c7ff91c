// The loop's own blocks wait in a function that nothing calls, so the original comes back exactly as it was.
// The model is a copy in which the cells are registers.

#include "daemon/compiler/detect/parked_loop.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/detect/sweeps.h"
#include "daemon/compiler/lift/binder.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// Gives the loop one way in and one way out, and returns its blocks from the first to the last. The last
/// one's phis are all that the loop passes on, and it leads to a block that branches to where the exits did.
std::vector<BasicBlock*> enclose(Loop& loop, LoopAnalyses& analyses) {
  // formLCSSA alone would pass over what an inner loop defines.
  formLCSSARecursively(loop, analyses.dominators, &analyses.loops, nullptr);
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  BasicBlock* preheader = loop.getLoopPreheader();
  std::vector<BasicBlock*> blocks{preheader->splitBasicBlock(preheader->getTerminator())};
  append_range(blocks, loop.blocks());

  IRBuilder<> builder(&blocks.front()->back());
  BasicBlock* left = new_block(builder, "left");
  BasicBlock* resumed = new_block(builder, "resumed");
  SmallVector<BasicBlock*> ways;
  for (BasicBlock* exit : exits) {
    // The exit keeps its phis, and the rest of it moves to a block of its own.
    ways.push_back(exit->splitBasicBlock(exit->getFirstNonPHIIt()));
    exit->getTerminator()->setSuccessor(0, left);
  }
  builder.SetInsertPoint(left);
  auto pass_on = [&](Type* type, function_ref<Value*(unsigned)> value) {
    PHINode* phi = builder.CreatePHI(type, exits.size());
    for (auto [index, exit] : enumerate(exits))
      phi->addIncoming(value(index), exit);
    return phi;
  };
  for (BasicBlock* exit : exits)
    for (PHINode& own : exit->phis()) {
      PHINode* phi = pass_on(own.getType(), [&](unsigned) { return Constant::getNullValue(own.getType()); });
      own.replaceAllUsesWith(phi);
      phi->setIncomingValueForBlock(exit, &own);
    }
  Value* way = exits.size() > 1
                   ? pass_on(builder.getInt32Ty(), [&](unsigned n) { return builder.getInt32(n); })
                   : nullptr;
  builder.CreateBr(resumed);
  builder.SetInsertPoint(resumed);
  if (!way) {
    builder.CreateBr(ways.front());
  } else {
    SwitchInst* choice = builder.CreateSwitch(way, ways.front());
    for (unsigned n = 1; n < ways.size(); ++n)
      choice->addCase(builder.getInt32(n), ways[n]);
  }
  append_range(blocks, exits);
  blocks.push_back(left);
  return blocks;
}

/// The uses of what the blocks do not define and another function could not name.
std::vector<Use*> outside_uses(ArrayRef<BasicBlock*> blocks) {
  const SmallPtrSet<BasicBlock*, 16> inside(from_range, blocks);
  std::vector<Use*> uses;
  for (BasicBlock* block : blocks)
    for (Instruction& instruction : *block)
      for (Use& use : instruction.operands()) {
        auto* call = dyn_cast<CallBase>(&instruction);
        auto* source = dyn_cast<Instruction>(use);
        if (source
                ? !inside.contains(source->getParent())
                : isa<Argument, Constant>(use) && !is_plain_constant(*use) && !(call && call->isCallee(&use)))
          uses.push_back(&use);
      }
  return uses;
}

/// Makes a failing check clear the flag and go to the last block, with results that will not be used.
void leave_at(CallInst& check, BasicBlock& last, Value* passed) {
  Instruction* end =
      SplitBlockAndInsertIfElse(condition_of(check), check.getIterator(), /*Unreachable=*/true);
  IRBuilder<> builder(end);
  builder.CreateStore(builder.getFalse(), passed);
  builder.CreateBr(&last);
  for (PHINode& phi : last.phis())
    phi.addIncoming(Constant::getNullValue(phi.getType()), end->getParent());
  end->eraseFromParent();
  check.eraseFromParent();
}

class Parker {
public:
  Parker(Loop& loop, const Invariants& invariants, LoopAnalyses& analyses, Piece& piece)
      : invariants_(invariants), piece_(piece), preheader_(loop.getLoopPreheader()),
        sweeps_(find_sweeps(loop, invariants, analyses)), blocks_(enclose(loop, analyses)),
        arguments_(sweeps_.arguments) {}

  ParkedLoop run() {
    const unsigned first_copy = arguments_.size();
    append_range(arguments_, make_second_range(invariants_.copies));
    for (const FixedElement& cell : invariants_.cells)
      arguments_.push_back(cell.initial ? cell.initial : Constant::getNullValue(cell.type));
    const unsigned first_input = arguments_.size();
    move_out();

    Module& module = *preheader_->getModule();
    SmallVector<Type*> types;
    for (PHINode& phi : blocks_.back()->phis())
      types.push_back(phi.getType());
    for (const FixedElement& cell : invariants_.cells) {
      types.push_back(cell.type);
      if (!cell.always_written)
        types.push_back(Type::getInt1Ty(module.getContext()));
    }
    for (Instruction& instruction : instructions(*parked_.holder))
      if (is_check(instruction))
        checks_.push_back(&instruction);
    if (!checks_.empty())
      types.push_back(Type::getInt1Ty(module.getContext()));
    piece_.model = new_model(module, StructType::get(module.getContext(), types), arguments_);
    fill_model(first_copy, first_input);
    stand_in();
    piece_.ends = sweeps_.ends;
    return std::move(parked_);
  }

private:
  void move_out() {
    const std::vector<Use*> uses = outside_uses(blocks_);
    SetVector<Value*> inputs;
    for (Use* use : uses)
      inputs.insert(*use);
    append_range(arguments_, inputs);
    Function& function = *preheader_->getParent();
    parked_.holder =
        new_model(*function.getParent(), Type::getVoidTy(function.getContext()), inputs.getArrayRef());
    for (Use* use : uses)
      use->set(parked_.holder->getArg(find(inputs, use->get()) - inputs.begin()));

    Instruction* leaving = blocks_.back()->getTerminator();
    preheader_->getTerminator()->setSuccessor(0, leaving->getSuccessor(0));
    ReplaceInstWithInst(leaving, new UnreachableInst(function.getContext()));
    for (BasicBlock* block : blocks_)
      parked_.holder->splice(parked_.holder->end(), &function, block->getIterator());
  }

  void fill_model(unsigned first_copy, unsigned first_input) {
    Function& model = *piece_.model;
    ValueToValueMapTy copies;
    for (Argument& input : parked_.holder->args())
      copies[&input] = model.getArg(first_input + input.getArgNo());
    SmallVector<BasicBlock*> blocks;
    for (BasicBlock* block : blocks_)
      copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", &model));
    for (Instruction& instruction : instructions(model))
      instruction.dropDbgRecords();
    remapInstructionsInBlocks(blocks, copies);
    auto copy_of = [&](Value* own) { return cast<Instruction>(copies.lookup(own)); };
    for (const PieceRead& read : sweeps_.reads)
      piece_.reads.push_back({cast<LoadInst>(copy_of(read.load)), read.sweep});

    IRBuilder<> builder(model.getContext());
    SmallVector<AllocaInst*> registers;
    auto new_register = [&](Value* initial) {
      builder.SetInsertPoint(blocks.front()->getTerminator());
      builder.CreateStore(initial, registers.emplace_back(builder.CreateAlloca(initial->getType())));
      return registers.back();
    };
    for (auto [index, cell] : enumerate(invariants_.cells)) {
      Value* value = new_register(model.getArg(first_copy + invariants_.copies.size() + index));
      Value* written = cell.always_written ? nullptr : new_register(builder.getFalse());
      for (Instruction* access : map_range(cell.accesses, copy_of)) {
        access->setOperand(access->getNumOperands() - 1, value);
        builder.SetInsertPoint(access);
        if (written && isa<StoreInst>(access))
          builder.CreateStore(builder.getTrue(), written);
      }
    }
    for (auto [index, own] : enumerate(make_first_range(invariants_.copies))) {
      Instruction* invariant = copy_of(own);
      invariant->replaceAllUsesWith(model.getArg(first_copy + index));
      invariant->eraseFromParent();
    }

    Value* passed = checks_.empty() ? nullptr : new_register(builder.getTrue());
    for (Instruction* check : checks_)
      leave_at(*cast<CallInst>(copy_of(check)), *blocks.back(), passed);

    blocks.back()->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(blocks.back());
    SmallVector<Value*> results(make_pointer_range(blocks.back()->phis()));
    for (AllocaInst* each : registers)
      results.push_back(builder.CreateLoad(each->getAllocatedType(), each));
    builder.CreateAggregateRet(results.data(), results.size());
    DominatorTree dominators(model);
    PromoteMemToReg(registers, dominators);
  }

  void stand_in() {
    Instruction* end = preheader_->getTerminator();
    CallInst* call = call_model(*piece_.model, arguments_, *end);
    piece_.call = call;
    IRBuilder<> builder(end);
    std::vector<Value*> results;
    results.reserve(call->getType()->getStructNumElements());
    for (unsigned i = 0; i < call->getType()->getStructNumElements(); ++i)
      results.push_back(builder.CreateExtractValue(call, i));
    if (!checks_.empty())
      add_check(builder, results.back())->setDoesNotAccessMemory();
    auto result = results.begin();
    for (PHINode& phi : blocks_.back()->phis()) {
      phi.replaceAllUsesWith(*result);
      parked_.results.emplace_back(&phi, *result++);
    }
    for (const FixedElement& cell : invariants_.cells) {
      Value* value = *result++;
      Instruction* place = end;
      if (!cell.always_written) {
        place = SplitBlockAndInsertIfThen(*result++, end->getIterator(), /*Unreachable=*/false);
        parked_.branches.push_back(cast<BranchInst>(&place->getParent()->getSinglePredecessor()->back()));
      }
      parked_.stores.push_back(new StoreInst(value, cell.address, false, Align(1), place->getIterator()));
      parked_.stores.back()->setDebugLoc(cell.accesses.front()->getDebugLoc());
    }
  }

  const Invariants& invariants_;
  Piece& piece_;
  BasicBlock* preheader_;
  Sweeps sweeps_;
  std::vector<BasicBlock*> blocks_;
  std::vector<Value*> arguments_;
  std::vector<Instruction*> checks_;
  ParkedLoop parked_;
};

} // namespace

ParkedLoop park(Loop& loop, const Invariants& invariants, LoopAnalyses& analyses, Piece& piece) {
  return Parker(loop, invariants, analyses, piece).run();
}

std::vector<BasicBlock*> unpark(const ParkedLoop& parked, CallInst& call) {
  SmallVector<WeakTrackingVH> unused(call.arg_begin(), call.arg_end());
  for (StoreInst* store : parked.stores) {
    unused.append(store->op_begin(), store->op_end());
    store->eraseFromParent();
  }
  for (BranchInst* branch : parked.branches)
    branch->setCondition(ConstantInt::getFalse(call.getContext()));
  for (const auto& [phi, result] : parked.results)
    if (result)
      result->replaceAllUsesWith(phi);
  std::vector<Value*> outcomes;
  for (User* result : make_early_inc_range(call.users())) {
    if (result->hasOneUse() && is_check(*result->user_back())) {
      auto* check = cast<CallInst>(result->user_back());
      outcomes = outcomes_at(*check);
      check->eraseFromParent();
    }
    result->replaceAllUsesWith(Constant::getNullValue(result->getType()));
    cast<Instruction>(result)->eraseFromParent();
  }

  Function& holder = *parked.holder;
  for (Argument& input : holder.args())
    input.replaceAllUsesWith(call.getArgOperand(call.arg_size() - holder.arg_size() + input.getArgNo()));
  std::vector<BasicBlock*> blocks;
  append_range(blocks, make_pointer_range(holder));
  BasicBlock* before = call.getParent();
  BasicBlock* after = before->splitBasicBlock(&call);
  before->getParent()->splice(after->getIterator(), &holder);
  before->getTerminator()->setSuccessor(0, blocks.front());
  ReplaceInstWithInst(blocks.back()->getTerminator(), BranchInst::Create(after));

  for (Value* outcome : outcomes)
    abandon_at_side_exits(blocks, outcome);

  // Marks such as that of a region's original hold for all that takes the call's place.
  SmallVector<std::pair<unsigned, MDNode*>> marks;
  call.getAllMetadataOtherThanDebugLoc(marks);
  for (auto [kind, mark] : marks) {
    before->getTerminator()->setMetadata(kind, mark);
    for (BasicBlock* block : blocks)
      for (Instruction& instruction : *block)
        instruction.setMetadata(kind, mark);
  }
  call.eraseFromParent();
  holder.eraseFromParent();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
  return blocks;
}

} // namespace perch::compiler
