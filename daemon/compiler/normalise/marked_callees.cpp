#include "daemon/compiler/normalise/marked_callees.h"

#include "daemon/compiler/nest/passes.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned growth_limit = 20000; // Instructions that one function may gain.

bool is_marked(const Function& function) {
  return !function.isDeclaration() && function.hasFnAttribute("perch-inline");
}

/// Small callees first, so that a large one does not use up the room of a helper in a loop.
void inline_callees(Function& function, const SmallPtrSetImpl<const Function*>& ready) {
  std::multimap<unsigned, CallBase*> calls; // By the callee's size.
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallBase>(&instruction); call && ready.contains(call->getCalledFunction()))
      calls.emplace(call->getCalledFunction()->getInstructionCount(), call);
  unsigned growth = 0;
  for (auto [size, call] : calls) {
    growth += size;
    if (growth > growth_limit)
      return;
    InlineFunctionInfo inlined;
    InlineFunction(*call, inlined, /*MergeAttributes=*/true);
  }
}

} // namespace

void inline_marked_callees(Module& module) {
  if (none_of(module, is_marked))
    return;
  SmallVector<std::pair<Function*, bool>> callees_first; // With whether it is recursive.
  const CallGraph graph(module);
  for (auto group = scc_begin(&graph); !group.isAtEnd(); ++group)
    for (const CallGraphNode* node : *group)
      if (Function* function = node->getFunction(); function && !function->isDeclaration())
        callees_first.emplace_back(function, group.hasCycle());

  SmallPtrSet<const Function*, 16> ready;
  for (auto [function, recursive] : callees_first) {
    inline_callees(*function, ready);
    if (!is_marked(*function) || recursive || !isInlineViable(*function).isSuccess())
      continue;
    // Most of a front end's instructions only move values between stack slots.
    run_passes({function}, "sroa,early-cse");
    ready.insert(function);
  }
  for (Function& function : module)
    if (is_marked(function))
      function.deleteBody();
}

} // namespace perch::compiler
