#include "daemon/compiler/normalise/unroll.h"

#include "daemon/compiler/nest/loop_analyses.h"
#include "daemon/compiler/nest/passes.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned most_trips = 8;
constexpr std::size_t most_instructions = 32;

bool is_calculation(const Loop& loop) {
  const BasicBlock& body = *loop.getHeader();
  return !loop.isOutermost() && loop.getNumBlocks() == 1 && body.size() <= most_instructions &&
         none_of(body, std::mem_fn(&Instruction::mayReadOrWriteMemory));
}

} // namespace

void unroll_short_calculations(Function& function) {
  bool changed = false;
  {
    LoopAnalyses a(function);
    const TargetTransformInfo costs(function.getDataLayout());
    for (Loop* loop : a.loops.getLoopsInPreorder()) {
      if (!is_calculation(*loop))
        continue;
      simplifyLoop(loop, &a.dominators, &a.loops, &a.evolution, &a.assumptions, nullptr, false);
      unsigned trips = a.evolution.getSmallConstantTripCount(loop);
      if (trips == 0 || trips > most_trips)
        continue;
      formLCSSARecursively(*loop->getOutermostLoop(), a.dominators, &a.loops, &a.evolution);
      UnrollLoop(loop, {.Count = trips, .Force = true, .ForgetAllSCEV = true}, &a.loops, &a.evolution,
                 &a.dominators, &a.assumptions, &costs, nullptr, /*PreserveLCSSA=*/true);
      changed = true;
    }
  }
  if (changed)
    run_passes(&function, "instsimplify,adce,simplifycfg,early-cse");
}

} // namespace perch::compiler
