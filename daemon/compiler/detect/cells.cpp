#include "daemon/compiler/detect/cells.h"

#include "daemon/compiler/detect/regularity.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// Gives all loads of one address the same name. With a loop, only those that any region around it will load
/// once, ahead of itself, and watch.
class Namer : public SCEVRewriteVisitor<Namer> {
public:
  Namer(ScalarEvolution& evolution, const Loop* within) : SCEVRewriteVisitor(evolution), within_(within) {}

  // NOLINTNEXTLINE(readability-identifier-naming,bugprone-derived-method-shadowing-base-method): LLVM's way.
  const SCEV* visitUnknown(const SCEVUnknown* leaf) {
    auto* load = dyn_cast<LoadInst>(leaf->getValue());
    if (!load || (within_ && !(within_->contains(load) && is_fixed_in(leaf, *within_, SE))))
      return leaf;
    const SCEV* address = visit(SE.getSCEV(load->getPointerOperand()));
    return names_.try_emplace({address, load->getType()}, leaf).first->second;
  }

private:
  const Loop* within_;
  DenseMap<std::pair<const SCEV*, Type*>, const SCEV*> names_;
};

struct Place {
  Value* address;
  Type* type;
};

Place place_of(Instruction& access) {
  return {getLoadStorePointerOperand(&access), getLoadStoreType(&access)};
}

class Finder {
public:
  Finder(Loop& loop, LoopAnalyses& analyses)
      : loop_(loop), analyses_(analyses), evolution_(analyses.evolution),
        builder_(loop.getLoopPreheader()->getTerminator()), surely_(evolution_, loop.getParentLoop()),
        perhaps_(evolution_, nullptr) {}

  std::optional<Invariants> run() {
    LoopBlocksRPO blocks(&loop_);
    blocks.perform(&analyses_.loops);
    std::vector<Instruction*> all;
    for (BasicBlock* block : blocks)
      append_range(all, make_pointer_range(*block));
    if (find_writes(all) && find_reads(all) &&
        all_of(found_.cells, [&](FixedElement& c) { return start(c); }))
      return std::move(found_);
    for (Instruction* added : reverse(added_))
      added->eraseFromParent();
    return std::nullopt;
  }

private:
  bool is_same(Place a, Place b) {
    return a.type == b.type &&
           surely_.visit(evolution_.getSCEV(a.address)) == surely_.visit(evolution_.getSCEV(b.address));
  }

  /// Either the guard sees to that, or they lie side by side.
  bool is_apart(Place a, Place b) {
    const SCEV* first = evolution_.getSCEV(a.address);
    const SCEV* second = evolution_.getSCEV(b.address);
    if (perhaps_.visit(evolution_.getPointerBase(first)) != perhaps_.visit(evolution_.getPointerBase(second)))
      return true;
    const auto* gap =
        dyn_cast<SCEVConstant>(evolution_.getMinusSCEV(surely_.visit(second), surely_.visit(first)));
    return gap && gap->getAPInt().abs().uge(evolution_.getDataLayout().getTypeStoreSize(
                      gap->getAPInt().isNegative() ? b.type : a.type));
  }

  bool is_unwritten(Place place) {
    return all_of(found_.cells,
                  [&](const FixedElement& cell) { return is_apart(place, {cell.address, cell.type}); });
  }

  FixedElement* cell_at(Place place) {
    auto cell =
        find_if(found_.cells, [&](const FixedElement& c) { return is_same(place, {c.address, c.type}); });
    return cell == found_.cells.end() ? nullptr : &*cell;
  }

  /// The same value in the preheader, or null.
  Value* ahead(Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction || !loop_.contains(instruction))
      return value;
    if (Instruction* known = found_.copies.lookup(instruction); known || !tried_.insert(instruction).second)
      return known;
    bool loads = isa<LoadInst>(instruction);
    if (loads ? !always_runs(*instruction, loop_, analyses_.dominators)
              : isa<PHINode, CallBase>(instruction) || !isSafeToSpeculativelyExecute(instruction))
      return nullptr;
    auto operands = map_to_vector(instruction->operand_values(), [&](Value* each) { return ahead(each); });
    if (is_contained(operands, nullptr) || (loads && !is_unwritten({operands[0], instruction->getType()})))
      return nullptr;
    Instruction* copy = instruction->clone();
    for (auto [index, operand] : enumerate(operands))
      copy->setOperand(index, operand);
    copy->insertBefore(builder_.GetInsertPoint());
    added_.push_back(copy);
    return found_.copies[instruction] = copy;
  }

  bool find_writes(ArrayRef<Instruction*> all) {
    for (Instruction* store : make_filter_range(all, IsaPred<StoreInst>)) {
      Place place{ahead(getLoadStorePointerOperand(store)), getLoadStoreType(store)};
      FixedElement* cell = place.address ? cell_at(place) : nullptr;
      if (!cell && !(place.address && is_unwritten(place)))
        return false;
      cell = cell ? cell : &found_.cells.emplace_back(place.address, nullptr, place.type);
      cell->accesses.push_back(store);
      cell->always_written |= always_runs(*store, loop_, analyses_.dominators);
    }
    // What the first addresses were loaded from had not been compared with the later cells.
    return all_of(added_,
                  [&](Instruction* copy) { return !isa<LoadInst>(copy) || is_unwritten(place_of(*copy)); });
  }

  bool find_reads(ArrayRef<Instruction*> all) {
    for (Instruction* instruction : all) {
      if (ahead(instruction) || !isa<LoadInst>(instruction))
        continue;
      Place place{ahead(instruction->getOperand(0)), instruction->getType()};
      if (FixedElement* cell = place.address ? cell_at(place) : nullptr)
        cell->accesses.push_back(instruction);
      else if (place.address && !is_unwritten(place))
        return false;
    }
    return true;
  }

  /// The value that the code just before the loop has stored in the cell, as in `y[i] = 0`.
  Value* just_stored(Place place) {
    for (BasicBlock* block = builder_.GetInsertBlock(); block && loop_.getParentLoop()->contains(block);
         block = block->getSinglePredecessor())
      for (Instruction& instruction : reverse(*block)) {
        auto* store = dyn_cast<StoreInst>(&instruction);
        if (store && is_same(place, place_of(*store)))
          return store->getValueOperand();
        if (instruction.mayWriteToMemory() && !(store && is_apart(place, place_of(*store))))
          return nullptr;
      }
    return nullptr;
  }

  /// A cell may be loaded ahead only if the original is sure to touch it.
  bool start(FixedElement& cell) {
    if (none_of(cell.accesses, IsaPred<LoadInst>))
      return true;
    cell.initial = just_stored({cell.address, cell.type});
    if (!cell.initial && any_of(cell.accesses, [&](const Instruction* access) {
          return always_runs(*access, loop_, analyses_.dominators);
        }))
      cell.initial = added_.emplace_back(builder_.CreateAlignedLoad(cell.type, cell.address, Align(1)));
    return cell.initial != nullptr;
  }

  Loop& loop_;
  LoopAnalyses& analyses_;
  ScalarEvolution& evolution_;
  IRBuilder<> builder_;
  Namer surely_;
  Namer perhaps_;
  Invariants found_;
  SmallPtrSet<Instruction*, 32> tried_;
  std::vector<Instruction*> added_;
};

} // namespace

bool always_runs(const Instruction& instruction, const Loop& loop, const DominatorTree& dominators) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  return all_of(exiting,
                [&](BasicBlock* last) { return dominators.dominates(instruction.getParent(), last); });
}

std::optional<Invariants> find_invariants(Loop& loop, LoopAnalyses& analyses) {
  return Finder(loop, analyses).run();
}

} // namespace perch::compiler
