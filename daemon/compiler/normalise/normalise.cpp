#include "daemon/compiler/normalise/normalise.h"

#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/normalise/inline.h"
#include "daemon/compiler/normalise/rewrites.h"

#include <llvm/IR/Function.h>

using namespace llvm;

namespace perch::compiler {

// Three familiar passes are left out on purpose. InstCombine merges loads from different arrays into one
// load of a chosen pointer. GVN and LICM carry array elements from one iteration to the next in registers,
// which makes parallel loops look sequential.
void normalise(ArrayRef<Function*> functions, bool exact_math) {
  auto each = [&](void (*rewrite)(Function&)) {
    for (Function* function : functions)
      rewrite(*function);
  };
  each([](Function& function) {
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
  });
  run_passes(functions, "sroa,early-cse,simplifycfg");
  inline_into_loops(functions);
  each(drop_hints);
  if (exact_math)
    each(make_math_exact);
  run_passes(functions, "lower-expect,lower-constant-intrinsics,sroa");
  each(expand_short_copies);
  run_passes(functions,
             "sroa,early-cse,instsimplify,simplifycfg,early-cse,adce,loop(loop-rotate),instsimplify,"
             "simplifycfg,loop(indvars),early-cse,adce,simplifycfg");
  each(split_short_circuits);
  each(split_chosen_addresses);
  run_passes(functions, "dce,loop-simplify");
}

} // namespace perch::compiler
