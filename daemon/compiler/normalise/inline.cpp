#include "daemon/compiler/normalise/inline.h"

#include "daemon/compiler/assume/math_errors.h"
#include "daemon/compiler/assume/references.h"
#include "daemon/compiler/assume/side_exits.h"
#include "daemon/compiler/detect/obstacles.h"
#include "daemon/compiler/read/functions.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr std::uint64_t growth_limit = 20000; // Instructions that inlining may add to one function.
constexpr std::uint64_t largest_accessor = 400;
constexpr unsigned depth_limit = 64; // Of calls within calls.

/// A function with all that it calls.
struct Expansion {
  bool possible = false; // No call to an unknown function would remain.
  bool loops = false;
  bool obstructs = false; // A function that held it could not be replaced.
  std::uint64_t instructions = 0;
};

/// Such a call cannot keep its loop out of a nest.
bool is_harmless(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  const auto* plain = dyn_cast<CallInst>(&call);
  return counts_references(call) || is_dead_end(*call.getParent()) || (plain && is_impure_math(*plain)) ||
         (callee && callee->isDeclaration() && (callee->isIntrinsic() || call.doesNotAccessMemory()));
}

class Inliner {
public:
  void run(Function& function) {
    std::uint64_t growth = 0;
    SmallVector<CallBase*> calls;
    for (CallBase* call : worthwhile_calls(function))
      if (std::uint64_t size = expansion(*call).instructions; growth + size <= growth_limit) {
        growth += size;
        calls.push_back(call);
      }
    while (!calls.empty()) {
      CallBase* call = calls.pop_back_val();
      InlineFunctionInfo inlined;
      if (!is_harmless(*call) && InlineFunction(*call, inlined, /*MergeAttributes=*/true).isSuccess())
        append_range(calls, inlined.InlinedCallSites);
    }
  }

private:
  /// A callee with loops of its own is a nest already. Copying it pays only if the caller's loop can join it.
  SmallVector<CallBase*> worthwhile_calls(Function& function) {
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    SmallVector<CallBase*> calls;
    SmallVector<CallBase*> accessors;
    SmallPtrSet<const Loop*, 8> opaque;
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallBase>(&instruction);
      const Loop* loop = loops.getLoopFor(instruction.getParent());
      if (!call || is_harmless(*call))
        continue;
      if (!loop && is_accessor(*call))
        accessors.push_back(call);
      else if (loop && expansion(*call).possible)
        calls.push_back(call);
      else
        for (; loop; loop = loop->getParentLoop())
          opaque.insert(loop);
    }
    erase_if(calls, [&](CallBase* call) {
      return expansion(*call).loops && opaque.contains(loops.getLoopFor(call->getParent()));
    });
    append_range(calls, accessors);
    return calls;
  }

  /// Outside loops, such calls as `v.begin() + 1` keep a loop's counter in memory, and part neighbouring
  /// nests.
  bool is_accessor(const CallBase& call) {
    Expansion whole = expansion(call);
    return whole.possible && !whole.loops && !whole.obstructs && whole.instructions <= largest_accessor;
  }

  Expansion expansion(const CallBase& call, unsigned depth = 0) {
    Function* callee = call.getCalledFunction();
    if (!callee || callee->isDeclaration() || callee->isInterposable() || depth > depth_limit ||
        call.getCallingConv() != callee->getCallingConv() ||
        callee->getFnAttribute("target-features") != call.getCaller()->getFnAttribute("target-features"))
      return {};
    // A function is marked impossible while it is being examined, which rules out recursion.
    if (auto [known, fresh] = expansions_.try_emplace(callee); !fresh)
      return known->second;
    if (!isInlineViable(*callee).isSuccess() || callee->hasFnAttribute(Attribute::StrictFP))
      return {};

    Expansion whole{true, holds_loop(*callee), obstacle_in(*callee).has_value(),
                    callee->getInstructionCount()};
    for (Instruction& instruction : instructions(*callee))
      if (auto* inner = dyn_cast<CallBase>(&instruction); inner && !is_harmless(*inner)) {
        Expansion part = expansion(*inner, depth + 1);
        whole.loops |= part.loops;
        whole.obstructs |= part.obstructs;
        whole.instructions += part.instructions;
        if (!part.possible || whole.instructions > growth_limit)
          return {};
      }
    return expansions_[callee] = whole;
  }

  DenseMap<const Function*, Expansion> expansions_;
};

} // namespace

void inline_into_loops(ArrayRef<Function*> functions) {
  Inliner inliner;
  for (Function* function : functions)
    inliner.run(*function);
}

} // namespace perch::compiler
