#include "daemon/compiler/normalise/normalise.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/assume/references.h"
#include "daemon/compiler/assume/side_exits.h"
#include "daemon/compiler/detect/obstacles.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/normalise/aggregates.h"
#include "daemon/compiler/normalise/comparisons.h"
#include "daemon/compiler/normalise/complex.h"
#include "daemon/compiler/normalise/counters.h"
#include "daemon/compiler/normalise/in_place.h"
#include "daemon/compiler/normalise/inline.h"
#include "daemon/compiler/normalise/ranges.h"
#include "daemon/compiler/normalise/records.h"
#include "daemon/compiler/normalise/reload.h"
#include "daemon/compiler/normalise/rewrites.h"
#include "daemon/compiler/normalise/selects.h"
#include "daemon/compiler/normalise/unroll.h"

#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// llvm.fmuladd may round once or twice. The GPU does what the CPU would, so the route does not show in
/// results.
void settle_rounding(ArrayRef<Function*> functions, const CompileOptions& options) {
  auto cpu = target_machine(functions.front()->getParent()->getTargetTriple(), options.cpu_level);
  for (Function* function : functions) {
    if (options.exact_math)
      clear_fast_math(*function);
    if (options.exact_math || !cpu->getSubtargetImpl(*function)->checkFeatures("+fma"))
      split_multiply_adds(*function);
  }
}

/// Each round frees the variables that were reached through the last one's: Numba's counters, or the operands
/// of std::clamp.
void promote_variables(Function& function) {
  constexpr unsigned most_rounds = 5;
  auto variables = [&] { return count_if(instructions(function), IsaPred<AllocaInst>); };
  for (unsigned round = 0; round < most_rounds; ++round) {
    auto before = variables();
    unpack_aggregates(function);
    split_chosen_addresses(function);
    run_passes(&function, "sroa");
    unpack_aggregates(function);
    run_passes(&function, "early-cse,instsimplify,simplifycfg");
    if (variables() == 0 || (variables() == before && round > 0))
      break;
  }
}

} // namespace

// Three familiar passes are left out on purpose. InstCombine merges loads from different arrays into one
// load of a chosen pointer. GVN and LICM carry array elements from one iteration to the next in registers,
// which makes parallel loops look sequential.
void normalise(ArrayRef<Function*> functions, const CompileOptions& options) {
  if (functions.empty())
    return;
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
  simplify_complex_calls(*functions.front()->getParent());
  inline_into_loops(functions);
  each(drop_hints);
  settle_rounding(functions, options);
  run_passes(functions, "lower-expect,lower-constant-intrinsics,sroa");
  each(expand_short_copies);
  each(split_records);
  each(drop_idle_stack_marks);
  each(split_subscripts);
  run_passes(functions, "sroa,early-cse,instsimplify,simplifycfg,early-cse");
  each(promote_variables);
  each(split_float_pairs);
  each(flatten_comparisons);
  each(fold_statuses);
  // A test that was negated twice must be its old self again, for an iterator's two branches to be threaded.
  each(flatten_comparisons);
  run_passes(functions, "instsimplify,early-cse,adce,simplifycfg");
  each(version_in_place);
  each(thread_error_statuses);
  each(drop_brief_references);
  each([](Function& function) {
    // A tail would hide the obstacle.
    if (!obstacle_in(function))
      gather_checks(function);
  });
  each(name_extremes);
  each(hoist_sizes);
  run_passes(functions, "adce,simplifycfg,early-cse");
  for (Function* function : functions)
    restore_tags(*function, tags);
  run_passes(functions, "loop(loop-rotate)");
  each(decide_selects);
  run_passes(functions, "instsimplify,simplifycfg,early-cse");
  each(unroll_short_calculations);
  each(reload_carried_values);
  run_passes(functions, "loop-simplify");
  each(divide_for_shifts);
  each(step_running_offsets);
  each(count_strides);
  run_passes(functions, "adce,loop(indvars),early-cse");
  each(broadcast_by_strides);
  each(compare_distances);
  each(sign_extremes);
  run_passes(functions, "early-cse,adce,simplifycfg");
  each(hide_dead_ends);
  each(split_short_circuits);
  each(split_chosen_addresses);
  run_passes(functions, "dce,loop-simplify");
}

} // namespace perch::compiler
