#include "daemon/compiler/detect/reasons.h"

#include "daemon/compiler/detect/barriers.h"
#include "daemon/compiler/detect/obstacles.h"
#include "daemon/compiler/detect/regularity.h"
#include "daemon/compiler/lift/names.h"
#include "daemon/compiler/nest/math.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <polly/ScopDetection.h>

using namespace llvm;

namespace perch::compiler {
namespace {

Instruction* first_in(const Loop& loop, function_ref<bool(Instruction&)> wanted) {
  for (BasicBlock* block : loop.blocks())
    if (auto found = find_if(*block, wanted); found != block->end())
      return &*found;
  return nullptr;
}

/// What a call of a language's runtime stands for.
const char* meaning_of(StringRef callee) {
  constexpr std::pair<const char*, const char*> known[] = {
      {"_FortranAio", "has an input or output statement"},
      {"_FortranAStop", "has a stop statement"},
      {"_FortranAAllocatable", "allocates or frees an array"},
      {"_FortranAAssign", "assigns a whole array, which may need a temporary one"},
      {"NRT_MemInfo_alloc", "allocates an array"},
      {"NRT_incref", "keeps a reference to an array"},
      {"NRT_decref", "drops a reference to an array"},
      {"_Znw", "allocates memory with new"},
      {"_Zna", "allocates memory with new"},
      {"_Zdl", "frees memory with delete"},
      {"_Zda", "frees memory with delete"},
      {"_ZNSols", "writes to a stream"},
      {"_ZStls", "writes to a stream"},
      {"__cxa_allocate_exception", "may throw an exception"}};
  const auto* found = find_if(known, [&](const auto& entry) { return callee.starts_with(entry.first); });
  return found == std::end(known) ? nullptr : found->second;
}

Decline explain_call(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  if (!callee)
    return {"call", "the loop calls a function through a pointer" + on_line(call),
            "call the function by name, so that it can be inlined"};
  if (const char* meaning = meaning_of(callee->getName()))
    return {"call", std::string("the loop ") + meaning + on_line(call), "do that before or after the loop"};
  std::string calls = "the loop calls " + function_name(*callee) + on_line(call);
  if (device_call(call))
    return {"errno", calls + ", which may set errno", "compile with -fno-math-errno"};
  if (!callee->isDeclaration())
    return {"call", calls + "; it or another call there is recursive, too large, or leaves the module",
            "move the call out of the loop"};
  return {"call", calls, "move the call out of the loop, or define the function in this module"};
}

Decline explain_unsuitable(Instruction& instruction) {
  if (const auto* call = dyn_cast<CallBase>(&instruction); call && !call->isVolatile())
    return explain_call(*call);
  if (isa<AllocaInst>(instruction))
    return {"stack",
            "the loop allocates " + source_name(instruction) + " on the stack" + on_line(instruction),
            "declare the array before the loop"};
  const auto* address =
      find_if(instruction.operands(), [](const Use& use) { return use->getType()->isPointerTy(); });
  return {"atomic",
          std::string("the loop has ") + (instruction.isAtomic() ? "an atomic" : "a volatile") +
              " operation" + (address == instruction.op_end() ? "" : " on " + array_name(**address)) +
              on_line(instruction),
          instruction.isAtomic() ? "update a plain variable, and make the atomic update after the loop"
                                 : "move it out of the loop"};
}

std::optional<Decline> explain_scatter(const Loop& loop, ScalarEvolution& evolution) {
  auto address_of = [&](Instruction& store) { return evolution.getSCEV(getLoadStorePointerOperand(&store)); };
  Instruction* store = first_in(loop, [&](Instruction& each) {
    return isa<StoreInst>(each) && data_in(address_of(each), loop, evolution);
  });
  if (!store)
    return std::nullopt;
  const std::string array = array_name(*getLoadStorePointerOperand(store));
  if (data_in(evolution.getPointerBase(address_of(*store)), loop, evolution))
    return Decline("pointer",
                   "the loop writes through " + array + on_line(*store) + ", a pointer that changes in it",
                   "keep the elements in one block of memory, and load its address before the loop");
  return Decline("subscript",
                 "the loop has an indirect write to " + array + on_line(*store) +
                     ": the subscript depends on " +
                     source_name(*data_in(address_of(*store), loop, evolution)) +
                     ", so two iterations may write the same element",
                 "loop over the elements that are written, and read indirectly instead");
}

/// " (line 12)" for the test that leaves the loop.
std::string line_of_test(const Instruction& exit) {
  const auto* test = dyn_cast<Instruction>(exit.getOperand(0));
  return test && !on_line(*test).empty() ? on_line(*test) : on_line(exit);
}

std::optional<Decline> explain_trips(const Loop& loop, ScalarEvolution& evolution) {
  if (is_counted(loop, loop, evolution))
    return std::nullopt;
  const Instruction* exit = irregular_exit(loop, loop, evolution);
  const std::string line = exit ? line_of_test(*exit) : "";
  if (!loop.getExitingBlock() && !loop.hasNoExitBlocks())
    return Decline("exit", "the loop can end early" + line, "move the test that leaves the loop out of it");
  return Decline("bound", "the loop's trip count is not known when it starts" + line,
                 "count by a constant step to a bound that is known before the loop starts");
}

/// An inner loop that is still there could not become a piece.
std::optional<Decline> explain_inner_trips(const Loop& loop, ScalarEvolution& evolution) {
  for (const Loop* inner : loop.getLoopsInPreorder()) {
    if (is_counted(*inner, loop, evolution))
      continue;
    const std::string trips =
        "the trip count of an inner loop" + on_line(inner->getStartLoc()) + " depends on data";
    if (Instruction* store = first_in(*inner, IsaPred<StoreInst>))
      return Decline("bound",
                     trips + ", and that loop writes " + array_name(*getLoadStorePointerOperand(store)),
                     "run the inner loop to a fixed bound, with the test in an if");
    return Decline("bound", trips, "load its bound in the loop directly around it");
  }
  return std::nullopt;
}

std::optional<Decline> explain(polly::RejectReasonKind kind) {
  using enum polly::RejectReasonKind;
  switch (kind) {
  case NonAffineAccess:
  case DifferentElementSize:
    return subscript_obstacle();
  case NoBasePtr:
  case UndefBasePtr:
  case VariantBasePtr:
  case IntToPtr:
    return Decline("pointer", "the pointer to an array changes inside the loop",
                   "keep the elements in one block of memory, and load its address before the loop");
  case LoopBound:
  case LoopHasNoExit:
  case LoopOnlySomeLatches:
    return Decline("bound",
                   "the trip count of the loop, or of one inside it, depends on data or is not affine",
                   "count by a constant step to a bound that is known before the loop starts");
  case LoopHasMultipleExits:
  case UnreachableInExit:
  case InvalidTerminator:
    return Decline("exit", "the loop can end early", "move the test that leaves the loop out of it");
  case NonAffBranch:
  case InvalidCond:
  case UndefCond:
  case UndefOperand:
    return Decline("condition", "an inner loop's bound or pointer is loaded under a condition on data",
                   "load it before the condition, or test the condition inside the innermost loop");
  case IrreducibleRegion:
  case IndirectPredecessor:
    return Decline("goto", "a jump enters the middle of the loop", "write it as a plain for loop");
  case NonSimpleMemoryAccess:
  case UnknownInst:
    return Decline("atomic", "the loop has a volatile or atomic operation", "move it out of the loop");
  case Alloca:
    return Decline("stack", "the loop allocates an array on the stack", "declare the array before the loop");
  default:
    return std::nullopt;
  }
}

} // namespace

Decline obstacle_in(const Loop& loop, const polly::ScopDetection& detection, ScalarEvolution& evolution) {
  if (Instruction* found =
          first_in(loop, [](Instruction& each) { return is_unsuitable(each) && !is_barrier(each); }))
    return explain_unsuitable(*found);
  for (auto explain_own : {explain_trips, explain_scatter, explain_inner_trips})
    if (std::optional<Decline> why = explain_own(loop, evolution))
      return *why;

  const Region* region = detection.getRI()->getRegionFor(loop.getHeader());
  while (region->getParent() && !region->contains(&loop))
    region = region->getParent();
  if (const polly::RejectLog* log = detection.lookupRejectionLog(region))
    for (const auto& reason : *log)
      if (std::optional<Decline> why = explain(reason->getKind())) {
        why->message += on_line(reason->getDebugLoc());
        return *why;
      }
  return {"control flow", "the loop's control flow is not that of a counted loop",
          "write it as a plain for loop"};
}

} // namespace perch::compiler
