#include "daemon/compiler/detect/sweeps.h"

#include "daemon/compiler/detect/regularity.h"
#include "daemon/compiler/lift/expander.h"

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned narrow_count_bits = 40;
constexpr unsigned telling_count_bits =
    20; // A greater bound that is not exact comes from the counter's type.

/// Scalar evolution looks through a select on a constant, which stands for a belief that may be given up.
bool rests_on_belief(const Loop& loop) {
  SmallSetVector<const Instruction*, 32> seen;
  for (const BasicBlock* block : loop.blocks())
    seen.insert_range(make_pointer_range(*block));
  for (unsigned i = 0; i < seen.size(); ++i) {
    if (isa<SelectInst>(seen[i]) && isa<Constant>(seen[i]->getOperand(0)))
      return true;
    for (const Value* operand : seen[i]->operands())
      if (isa<Instruction>(operand) && !isa<LoadInst>(operand))
        seen.insert(cast<Instruction>(operand));
  }
  return false;
}

class Sweeper {
public:
  Sweeper(Loop& loop, const DominatorTree& dominators, ScalarEvolution& evolution)
      : loop_(loop), dominators_(dominators), evolution_(evolution),
        builder_(loop.getLoopPreheader()->getTerminator()),
        expander_(
            builder_, [](Value* leaf) { return leaf; },
            [this](const Loop* outer) { return counter(*outer); }) {}

  /// The number of the last iteration that may run the block, or null.
  const SCEV* last_iteration(const Loop& loop, const BasicBlock* block) {
    SmallVector<BasicBlock*> exiting;
    loop.getExitingBlocks(exiting);
    for (BasicBlock* test : exiting) {
      const SCEV* last = evolution_.getExitCount(&loop, test, ScalarEvolution::SymbolicMaximum);
      const auto* constant = dyn_cast<SCEVConstant>(last);
      if (isa<SCEVCouldNotCompute>(last) || last->getType()->getIntegerBitWidth() > 64 ||
          (constant && last != evolution_.getExitCount(&loop, test) &&
           constant->getAPInt().getActiveBits() > telling_count_bits))
        continue;
      last = evolution_.getNoopOrZeroExtend(last, builder_.getInt64Ty());
      return dominators_.properlyDominates(test, block)
                 ? evolution_.getMinusSCEV(last, evolution_.getOne(last->getType()))
                 : last;
    }
    return nullptr;
  }

  std::optional<Sweep> sweep(LoadInst& load, std::vector<Value*>& arguments) {
    Sweep sweep{static_cast<unsigned>(arguments.size()), 0, true, always_runs(load, loop_, dominators_)};
    const SCEV* address = evolution_.getSCEV(load.getPointerOperand());
    SmallVector<const SCEV*> parts(2, evolution_.getZero(builder_.getInt64Ty()));
    for (const SCEVAddRecExpr* walk = nullptr;
         (walk = dyn_cast<SCEVAddRecExpr>(address)) && loop_.contains(walk->getLoop());
         address = walk->getStart(), ++sweep.loops) {
      const Loop& own = *walk->getLoop();
      const SCEV* steps =
          walk->isAffine() && own.contains(&load) ? last_iteration(own, load.getParent()) : nullptr;
      if (!steps)
        return std::nullopt;
      const SCEV* step = walk->getOperand(1);
      const SCEV* reach = evolution_.getMulExpr(step, steps);
      const SCEV* zero = evolution_.getZero(step->getType());
      if (const auto* constant = dyn_cast<SCEVConstant>(step)) {
        const SCEV*& end = parts[constant->getAPInt().isNegative() ? 0 : 1];
        end = evolution_.getAddExpr(end, reach);
      } else {
        parts[0] = evolution_.getAddExpr(parts[0], evolution_.getSMinExpr(reach, zero));
        parts[1] = evolution_.getAddExpr(parts[1], evolution_.getSMaxExpr(reach, zero));
      }
      sweep.whole &= &own == &loop_ && isa<SCEVConstant>(step) && own.getExitingBlock() &&
                     evolution_.hasLoopInvariantBackedgeTakenCount(&own);
      parts.append({step, tidy(steps, own, sweep.firm)});
    }
    for (const SCEV*& end : MutableArrayRef(parts).take_front(2))
      end = evolution_.getAddExpr(address, end);
    if (!all_of(parts, [&](const SCEV* part) { return can_expand(part); }))
      return std::nullopt;
    for (const SCEV* part : parts)
      arguments.push_back(expander_.expand(part));
    return sweep;
  }

private:
  /// A count such as len - 1 is negative where the loop is not entered. That must not pass for a huge one.
  const SCEV* tidy(const SCEV* steps, const Loop& loop, bool& firm) {
    const auto* most = dyn_cast<SCEVConstant>(evolution_.getConstantMaxBackedgeTakenCount(&loop));
    if (most && most->getAPInt().getActiveBits() <= narrow_count_bits)
      return evolution_.getSMaxExpr(steps, evolution_.getZero(steps->getType()));
    const SCEV* guarded = evolution_.applyLoopGuards(steps, &loop);
    firm &= !SCEVExprContains(steps, IsaPred<SCEVAddRecExpr>) &&
            (guarded != steps || evolution_.isLoopInvariant(steps, loop_.getParentLoop()));
    return guarded;
  }

  bool can_expand(const SCEV* value) const {
    return evolution_.isLoopInvariant(value, &loop_) && !SCEVExprContains(value, [&](const SCEV* part) {
             if (const auto* walk = dyn_cast<SCEVAddRecExpr>(part))
               return !walk->isAffine() || !walk->getLoop()->contains(&loop_);
             return !isa<SCEVConstant, SCEVUnknown, SCEVIntegralCastExpr, SCEVPtrToIntExpr, SCEVNAryExpr,
                         SCEVUDivExpr>(part);
           });
  }

  Value* counter(const Loop& loop) {
    PHINode*& counter = counters_[&loop];
    if (counter)
      return counter;
    BasicBlock* header = loop.getHeader();
    IRBuilder<> builder(header, header->begin());
    counter = builder.CreatePHI(builder.getInt64Ty(), 2);
    builder.SetInsertPoint(header->getFirstInsertionPt());
    Value* next = builder.CreateAdd(counter, builder.getInt64(1), "", /*HasNUW=*/true, /*HasNSW=*/true);
    for (BasicBlock* source : predecessors(header))
      counter->addIncoming(loop.contains(source) ? next : builder.getInt64(0), source);
    return counter;
  }

  Loop& loop_;
  const DominatorTree& dominators_;
  ScalarEvolution& evolution_;
  IRBuilder<> builder_;
  Expander expander_;
  DenseMap<const Loop*, PHINode*> counters_;
};

} // namespace

Sweeps find_sweeps(Loop& loop, const Invariants& invariants, LoopAnalyses& analyses) {
  // For a moment the loop uses the copies, so that scalar evolution sees that its bounds and bases are fixed.
  std::vector<std::pair<Use*, Value*>> diverted;
  for (auto [own, copy] : invariants.copies)
    for (Use& use : make_early_inc_range(own->uses()))
      if (loop.contains(cast<Instruction>(use.getUser()))) {
        diverted.emplace_back(&use, own);
        use.set(copy);
      }
  ScalarEvolution fresh(*loop.getHeader()->getParent(), analyses.library, analyses.assumptions,
                        analyses.dominators, analyses.loops);

  Sweeps found;
  Sweeper sweeper(loop, analyses.dominators, fresh);
  const bool believed = rests_on_belief(loop);
  for (BasicBlock* block : loop.blocks())
    for (Instruction& instruction : *block)
      if (auto* load = dyn_cast<LoadInst>(&instruction);
          load && !invariants.copies.contains(load) &&
          none_of(invariants.cells,
                  [&](const FixedElement& cell) { return is_contained(cell.accesses, load); }))
        found.reads.push_back({load, believed ? std::nullopt : sweeper.sweep(*load, found.arguments)});
  found.ends = all_of(loop.getLoopsInPreorder(), [&](const Loop* each) {
    const SCEV* last = sweeper.last_iteration(*each, each->getHeader());
    return last && is_fixed_in(last, *loop.getParentLoop(), fresh);
  });
  for (auto [use, own] : diverted)
    use->set(own);
  return found;
}

} // namespace perch::compiler
