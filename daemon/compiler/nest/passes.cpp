#include "daemon/compiler/nest/passes.h"

#include "daemon/compiler/nest/decline.h"
#include "daemon/compiler/nest/parallel_marks.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace perch::compiler {
namespace {

struct Pipeline {
  explicit Pipeline(TargetMachine* machine, const PipelineTuningOptions& tuning = {})
      : builder(machine, tuning) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
  }

  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
};

void register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

} // namespace

std::unique_ptr<TargetMachine> target_machine(const Triple& triple, StringRef cpu, StringRef features) {
  register_targets();
  std::string error;
  const Target* target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    reportFatalUsageError(StringRef(error));
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, cpu, features, TargetOptions(), Reloc::PIC_, std::nullopt, CodeGenOptLevel::Aggressive));
}

void run_passes(ArrayRef<Function*> functions, StringRef pipeline) {
  Pipeline passes(nullptr);
  FunctionPassManager manager;
  cantFail(passes.builder.parsePassPipeline(manager, pipeline));
  for (Function* function : functions)
    manager.run(*function, passes.functions);
}

void optimise(Module& module, TargetMachine& machine) {
  PipelineTuningOptions tuning;
  tuning.SLPVectorization = !machine.getTargetTriple().isNVPTX();
  Pipeline passes(&machine, tuning);
  passes.builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager& manager, OptimizationLevel) { manager.addPass(DropUnsafeParallelMarks()); });
  passes.builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3).run(module, passes.modules);
}

std::string generate_code(Module& module, TargetMachine& machine, CodeFormat format) {
  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager passes;
  auto type = format == CodeFormat::object ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    reportFatalInternalError("the target cannot emit this kind of file");
  passes.run(module);
  return std::string(code);
}

void verify_generated(const Module& module) {
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    throw Decline("verifier",
                  "the verifier rejected the generated code: " + StringRef(problems).split('\n').first.str(),
                  "this is a fault in Perch; please report it with the module");
}

std::string text(const Module& module) {
  std::string result;
  raw_string_ostream stream(result);
  stream.SetBuffered(); // Without it, the printer works out its column anew for every token.
  stream << module;
  stream.flush();
  return result;
}

} // namespace perch::compiler
