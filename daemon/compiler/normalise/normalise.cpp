#include "daemon/compiler/normalise/normalise.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/assume/references.h"
#include "daemon/compiler/assume/side_exits.h"
#include "daemon/compiler/detect/obstacles.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/normalise/aggregates.h"
#include "daemon/compiler/normalise/inline.h"
#include "daemon/compiler/normalise/ranges.h"
#include "daemon/compiler/normalise/rewrites.h"
#include "daemon/compiler/normalise/selects.h"
#include "daemon/compiler/normalise/unroll.h"

#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// llvm.fmuladd may round once or twice. The GPU does what the CPU would, so the route does not show in
/// results.
void settle_rounding(ArrayRef<Function*> functions, const CompileOptions& options) {
  if (functions.empty())
    return;
  auto cpu = target_machine(functions.front()->getParent()->getTargetTriple(), options.cpu_level);
  for (Function* function : functions) {
    if (options.exact_math)
      clear_fast_math(*function);
    if (options.exact_math || !cpu->getSubtargetImpl(*function)->checkFeatures("+fma"))
      split_multiply_adds(*function);
  }
}

} // namespace

// Three familiar passes are left out on purpose. InstCombine merges loads from different arrays into one
// load of a chosen pointer. GVN and LICM carry array elements from one iteration to the next in registers,
// which makes parallel loops look sequential.
void normalise(ArrayRef<Function*> functions, const CompileOptions& options) {
  auto each = [&](void (*rewrite)(Function&)) {
    for (Function* function : functions)
      rewrite(*function);
  };
  each([](Function& function) {
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
  });
  LoopTags tags;
  for (Function* function : functions)
    save_tags(*function, tags);
  run_passes(functions, "sroa,early-cse,simplifycfg");
  inline_into_loops(functions);
  each(drop_hints);
  settle_rounding(functions, options);
  run_passes(functions, "lower-expect,lower-constant-intrinsics,sroa");
  each(expand_short_copies);
  each(split_subscripts);
  run_passes(functions, "sroa,early-cse,instsimplify,simplifycfg,early-cse");
  // Numba reaches its counters through pointers that are themselves on the stack.
  each(unpack_aggregates);
  run_passes(functions, "sroa");
  each(unpack_aggregates);
  run_passes(functions, "instsimplify,simplifycfg");
  each(fold_statuses);
  run_passes(functions, "instsimplify,adce,simplifycfg");
  each(thread_error_statuses);
  each(drop_brief_references);
  each([](Function& function) {
    // A tail would hide the obstacle.
    if (!obstacle_in(function))
      gather_checks(function);
  });
  each(name_extremes);
  run_passes(functions, "adce,simplifycfg,early-cse");
  for (Function* function : functions)
    restore_tags(*function, tags);
  run_passes(functions, "loop(loop-rotate)");
  each(decide_selects);
  run_passes(functions, "instsimplify,simplifycfg,early-cse");
  each(unroll_short_calculations);
  each(reload_carried_values);
  run_passes(functions, "loop(indvars),early-cse");
  each(broadcast_by_strides);
  run_passes(functions, "adce,simplifycfg");
  each(hide_dead_ends);
  each(split_short_circuits);
  each(split_chosen_addresses);
  run_passes(functions, "dce,loop-simplify");
}

} // namespace perch::compiler
