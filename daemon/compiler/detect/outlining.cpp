#include "daemon/compiler/detect/outlining.h"

#include "daemon/compiler/assume/speculation.h"
#include "daemon/compiler/detect/regularity.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* model_attribute = "perch.piece";
constexpr unsigned most_loops = 32; // Each takes fresh analyses.

bool any_instruction(const Loop& loop, function_ref<bool(Instruction&)> test) {
  return any_of(loop.blocks(), [&](BasicBlock* block) { return any_of(*block, test); });
}

bool may_be_anchor(const Loop& loop, ScalarEvolution& evolution) {
  return is_counted(loop, loop, evolution) && !any_instruction(loop, is_unsuitable);
}

bool is_plain_access(const Instruction& access) {
  return !is_unsuitable(access) && getLoadStoreAddressSpace(&access) == 0 &&
         !getLoadStoreType(&access)->isAggregateType();
}

/// Whether a piece could hold the instruction.
bool fits(Instruction& instruction, const Loop& loop, ScalarEvolution& evolution) {
  if (auto* store = dyn_cast<StoreInst>(&instruction))
    return is_plain_access(*store) &&
           is_fixed_in(evolution.getSCEV(store->getPointerOperand()), loop, evolution);
  if (isa<LoadInst>(instruction))
    return is_plain_access(instruction);
  if (const auto* call = dyn_cast<CallInst>(&instruction))
    return call->getCalledFunction() && call->getCalledFunction()->isDeclaration() &&
           call->doesNotAccessMemory();
  return instruction.isTerminator() ? isa<BranchInst, SwitchInst>(instruction)
                                    : !instruction.mayReadOrWriteMemory() && !instruction.isEHPad();
}

bool may_be_piece(const Loop& loop, ScalarEvolution& evolution) {
  const Loop* parent = loop.getParentLoop();
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  return parent && loop.isLoopSimplifyForm() && !exits.empty() && !is_counted(loop, *parent, evolution) &&
         all_of(exits, [&](BasicBlock* exit) { return parent->contains(exit); }) &&
         may_be_anchor(*parent, evolution) &&
         !any_instruction(loop, [&](Instruction& each) { return !fits(each, loop, evolution); });
}

/// The loop in which the load's address is not affine. One further out would have a whole nest inside it that
/// needs no piece.
const Loop* anchor_of(LoadInst& load, LoopAnalyses& analyses) {
  const SCEV* address = analyses.evolution.getSCEV(load.getPointerOperand());
  const Loop* loop = analyses.loops.getLoopFor(load.getParent());
  for (unsigned up = 0; loop && up < 2; ++up, loop = loop->getParentLoop())
    if (!is_affine_address(address, *loop, analyses.evolution))
      return loop;
  return nullptr;
}

} // namespace

bool is_piece(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call && call->hasFnAttr(model_attribute);
}

Function* new_model(Module& module, Type* result, ArrayRef<Value*> arguments) {
  auto types = map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  Function* model = Function::Create(FunctionType::get(result, types, false), GlobalValue::InternalLinkage,
                                     "perch.piece", module);
  model->addFnAttr(model_attribute);
  return model;
}

CallInst* call_model(Function& model, ArrayRef<Value*> arguments, Instruction& before) {
  CallInst* call = CallInst::Create(&model, arguments, "", before.getIterator());
  call->setDebugLoc(before.getDebugLoc());
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  return call;
}

Outlining::~Outlining() {
  for (Entry& entry : reverse(entries_))
    restore(entry);
}

void Outlining::outline() {
  while (loops_ < most_loops && outline_a_loop())
    ++loops_;
  outline_reads();
}

bool Outlining::outline_a_loop() {
  LoopAnalyses analyses(function_);
  for (Loop* loop : analyses.loops.getLoopsInPreorder()) {
    if (!tried_.insert(loop->getHeader()).second || !may_be_piece(*loop, analyses.evolution))
      continue;
    for (BasicBlock* block : loop->blocks())
      for (Instruction& instruction : *block)
        speculation_.forgo(instruction);
    analyses.evolution.forgetLoop(loop);
    std::optional<Invariants> invariants = find_invariants(*loop, analyses);
    if (!invariants)
      continue;
    Entry& entry = entries_.emplace_back(Piece{.is_loop = true}, loop->getParentLoop()->getHeader());
    for (const Loop* each : loop->getLoopsInPreorder())
      if (std::optional<LoopTag> tag = tag_of(*each))
        entry.piece.loops.push_back(*tag);
    entry.loop = park(*loop, *invariants, analyses, entry.piece);
    return true;
  }
  return false;
}

void Outlining::outline_reads() {
  std::vector<std::pair<LoadInst*, const BasicBlock*>> found;
  {
    LoopAnalyses analyses(function_);
    DenseMap<const Loop*, bool> possible;
    for (const Loop* loop : analyses.loops.getLoopsInPreorder())
      possible[loop] = may_be_anchor(*loop, analyses.evolution);
    for (BasicBlock& block : function_)
      for (Instruction& instruction : block)
        if (auto* load = dyn_cast<LoadInst>(&instruction);
            load && possible.lookup(analyses.loops.getLoopFor(&block)) && is_plain_access(*load))
          if (const Loop* anchor = anchor_of(*load, analyses);
              possible.lookup(anchor) && tried_.insert(load).second)
            found.emplace_back(load, anchor->getHeader());
  }
  for (auto [load, anchor] : found) {
    Value* address = load->getPointerOperand();
    Function* model = new_model(*function_.getParent(), load->getType(), address);
    IRBuilder<> builder(BasicBlock::Create(model->getContext(), "", model));
    builder.SetCurrentDebugLocation(load->getDebugLoc());
    LoadInst* copy = builder.CreateAlignedLoad(load->getType(), model->getArg(0), load->getAlign());
    builder.CreateRet(copy);
    CallInst* call = call_model(*model, address, *load);
    entries_.push_back({{call, model, {{copy}}}, anchor, {}, load});
    load->replaceAllUsesWith(call);
    load->setOperand(0, PoisonValue::get(address->getType()));
    load->removeFromParent();
  }
}

std::vector<const BasicBlock*> Outlining::anchors() const {
  std::vector<const BasicBlock*> headers;
  for (const Entry& entry : entries_)
    if (!is_contained(headers, entry.anchor))
      headers.push_back(entry.anchor);
  return headers;
}

std::vector<BasicBlock*> Outlining::restore(Entry& entry) {
  std::vector<BasicBlock*> blocks;
  CallInst& call = *entry.piece.call;
  if (entry.piece.is_loop) {
    blocks = unpark(entry.loop, call);
  } else {
    entry.load->insertBefore(call.getIterator());
    entry.load->setOperand(0, call.getArgOperand(0));
    entry.load->copyMetadata(call);
    call.replaceAllUsesWith(entry.load);
    call.eraseFromParent();
  }
  entry.piece.model->eraseFromParent();
  return blocks;
}

std::vector<BasicBlock*> Outlining::restore(ArrayRef<const BasicBlock*> anchors) {
  std::vector<BasicBlock*> covered;
  auto is_due = [&](const Entry& entry) { return is_contained(anchors, entry.anchor); };
  for (Entry& entry : make_filter_range(reverse(entries_), is_due))
    if (std::vector<BasicBlock*> blocks = restore(entry); entry.covered)
      append_range(covered, blocks);
  entries_.remove_if(is_due);
  for (BasicBlock* block : covered) {
    tried_.insert(block);
    tried_.insert_range(make_pointer_range(*block));
  }
  return covered;
}

std::vector<const Piece*> Outlining::pieces_in(function_ref<bool(const BasicBlock*)> holds) const {
  std::vector<const Piece*> pieces;
  for (const Entry& entry : entries_)
    if (holds(entry.piece.call->getParent()))
      pieces.push_back(&entry.piece);
  return pieces;
}

void Outlining::cover(ArrayRef<const Piece*> pieces) {
  for (Entry& entry : entries_)
    entry.covered |= is_contained(pieces, &entry.piece);
}

} // namespace perch::compiler
