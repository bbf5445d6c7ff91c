#include "hosts/cc/plugin/remarks.h"

#include "hosts/cc/plugin/survey.h"
#include "support/text.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/LLVMRemarkStreamer.h>

using namespace llvm;

namespace perch::cc {
namespace {

constexpr const char* pass_name = "perch";

/// The compiler tracks locations whenever remarks are asked for, with or without -g.
DiagnosticLocation locate(const Function& function, const SourceLocation& location) {
  DISubprogram* subprogram = function.getSubprogram();
  if (!subprogram || location.line == 0)
    return {subprogram};
  LLVMContext& context = function.getContext();
  DILocalScope* scope = subprogram;
  if (subprogram->getFilename() != location.file)
    scope = DILexicalBlockFile::get(context, subprogram,
                                    DIFile::get(context, location.file, subprogram->getDirectory()), 0);
  return {DebugLoc(DILocation::get(context, location.line, location.column, scope))};
}

template <typename Kind>
void emit(const Function& function, const SourceLocation& location, StringRef name, const std::string& text) {
  Kind remark(pass_name, name, locate(function, location), &function.getEntryBlock());
  remark << one_line(text);
  function.getContext().diagnose(remark);
}

void emit_remark(const Function& function, const Remark& remark) {
  const auto passed = std::bind_front(emit<OptimizationRemark>, std::cref(function), remark.location);
  const auto missed = std::bind_front(emit<OptimizationRemarkMissed>, std::cref(function), remark.location);
  const std::string hint = remark.hint.empty() ? "" : "; " + remark.hint;
  if (remark.offloaded)
    passed("Offloaded", "offloaded: " + remark.message);
  else
    missed("NotOffloaded",
           (remark.on_cpu ? "not offloaded to the GPU: " : "not offloaded: ") + remark.message + hint);
  if (remark.on_cpu)
    passed("CpuRoute", "CPU route: " + remark.cpu_message);
  else if (!remark.cpu_message.empty() && remark.cpu_message != remark.message)
    missed("NoCpuRoute", "no CPU route: " + remark.cpu_message);
  for (const std::string& note : remark.notes)
    emit<OptimizationRemarkAnalysis>(function, remark.location, "Hint", note);
}

bool wants_remarks(LLVMContext& context) {
  return context.getLLVMRemarkStreamer() || context.getDiagHandlerPtr()->isAnyRemarkEnabled(pass_name);
}

} // namespace

void emit_remarks(const Module& module, ArrayRef<Remark> remarks) {
  if (wants_remarks(module.getContext()))
    for (const Remark& remark : remarks)
      if (const Function* function = module.getFunction(remark.function); function && !function->empty())
        emit_remark(*function, remark);
}

void emit_obstacle(const Module& module, const std::string& obstacle) {
  if (wants_remarks(module.getContext()))
    emit<OptimizationRemarkMissed>(*find_if(module, defines_loop), {}, "NotOffloaded",
                                   "no loop in this file is offloaded: " + obstacle);
}

} // namespace perch::cc
