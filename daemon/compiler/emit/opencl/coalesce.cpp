#include "daemon/compiler/emit/opencl/coalesce.h"

#include "daemon/compiler/emit/opencl/builtins.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <map>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

using Blocks = SmallPtrSet<const BasicBlock*, 8>;

/// The blocks at whose end the value is still needed.
Blocks live_out(const Instruction& value) {
  Blocks blocks;
  SmallVector<const BasicBlock*> work;
  for (const Use& use : value.uses()) {
    const auto* user = cast<Instruction>(use.getUser());
    if (const auto* phi = dyn_cast<PHINode>(user))
      work.push_back(phi->getIncomingBlock(use));
    else if (user->getParent() != value.getParent())
      append_range(work, predecessors(user->getParent()));
  }
  while (!work.empty())
    if (const BasicBlock* block = work.pop_back_val();
        blocks.insert(block).second && block != value.getParent())
      append_range(work, predecessors(block));
  return blocks;
}

class Interference {
public:
  explicit Interference(const DominatorTree& dominators) : dominators_(dominators) {}

  /// In SSA form, two values are needed at once only if one is where the other is defined.
  bool between(const Instruction& a, const Instruction& b) {
    if (a.getParent() != b.getParent())
      return dominators_.dominates(a.getParent(), b.getParent())
                 ? outlives(a, b)
                 : dominators_.dominates(b.getParent(), a.getParent()) && outlives(b, a);
    return (isa<PHINode>(a) && isa<PHINode>(b)) || (a.comesBefore(&b) ? outlives(a, b) : outlives(b, a));
  }

private:
  bool outlives(const Instruction& value, const Instruction& later) {
    auto [known, is_new] = live_out_.try_emplace(&value);
    if (is_new)
      known->second = live_out(value);
    return known->second.contains(later.getParent()) || any_of(value.users(), [&](const User* any) {
             const auto* user = cast<Instruction>(any);
             return user->getParent() == later.getParent() && !isa<PHINode>(user) && later.comesBefore(user);
           });
  }

  const DominatorTree& dominators_;
  DenseMap<const Instruction*, Blocks> live_out_;
};

} // namespace

bool is_counter(const Instruction& instruction) {
  const auto* test = dyn_cast<ICmpInst>(instruction.getParent()->getFirstNonPHIIt());
  return isa<PHINode>(instruction) && test && test->getOperand(0) == &instruction &&
         test->getPredicate() == CmpInst::ICMP_SLE && test->getNextNode()->isTerminator();
}

Leaders coalesce(const Function& kernel, const DominatorTree& dominators) {
  Interference interference(dominators);
  Leaders leaders;
  std::map<const Instruction*, SmallVector<const Instruction*>> groups;
  const auto leader_of = [&](const Instruction* value) {
    const auto [known, is_new] = leaders.try_emplace(value, value);
    if (is_new)
      groups[value] = {value};
    return known->second;
  };
  for (const BasicBlock& block : kernel)
    for (const PHINode& phi : block.phis())
      for (const Value* value : phi.incoming_values()) {
        const auto* incoming = dyn_cast<Instruction>(value);
        if (!incoming || is_counter(phi) || is_counter(*incoming) || !place_name(*incoming).empty())
          continue;
        const Instruction* ours = leader_of(&phi);
        const Instruction* theirs = leader_of(incoming);
        const auto meets_ours = [&](const Instruction* other) {
          return any_of(groups[ours],
                        [&](const Instruction* own) { return interference.between(*own, *other); });
        };
        if (ours == theirs || any_of(groups[theirs], meets_ours))
          continue;
        for (const Instruction* member : groups[theirs])
          leaders[member] = ours;
        append_range(groups[ours], groups[theirs]);
        groups.erase(theirs);
      }
  return leaders;
}

} // namespace perch::compiler::opencl
