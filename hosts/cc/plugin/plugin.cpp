// The pass that `perch cc` has clang or flang run first, on the IR as the front end made it.

#include "hosts/cc/plugin/offload.h"
#include "hosts/cc/plugin/replacement.h"

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

using namespace llvm;

namespace perch::cc {
namespace {

// NOLINTBEGIN(readability-identifier-naming): LLVM chose these names.
struct OffloadPass : PassInfoMixin<OffloadPass> {
  static PreservedAnalyses run(Module& module, ModuleAnalysisManager& analyses) {
    std::unique_ptr<Module> replacement = offload(module);
    if (!replacement)
      return PreservedAnalyses::all();
    analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager().clear();
    take_contents(module, *replacement);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }
};

void add_pass(PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager& passes, OptimizationLevel) { passes.addPass(OffloadPass()); });
}

} // namespace
} // namespace perch::cc

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "perch", "", perch::cc::add_pass};
}
// NOLINTEND(readability-identifier-naming)
