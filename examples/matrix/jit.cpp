#include "examples/matrix/jit.h"

#include "examples/matrix/compiler.h"
#include "hosts/orc/layer/layer.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/TargetSelect.h>

namespace matrix {
namespace {

using namespace llvm::orc;

const llvm::ExitOnError must("matrix: ");

/// The host's own optimiser. The layer sits above it, so Perch gets the IR as it was written.
llvm::Expected<ThreadSafeModule> optimise(ThreadSafeModule module, llvm::TargetMachine& machine) {
  const std::unique_ptr<LLVMOpaquePassBuilderOptions, decltype(&LLVMDisposePassBuilderOptions)> options(
      LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  if (llvm::Error error = module.withModuleDo([&](llvm::Module& ir) {
        return llvm::unwrap(LLVMRunPasses(llvm::wrap(&ir), "default<O2>",
                                          reinterpret_cast<LLVMTargetMachineRef>(&machine), options.get()));
      }))
    return error;
  return module;
}

std::unique_ptr<LLJIT> create_jit() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  std::unique_ptr<LLJIT> jit = must(LLJITBuilder().create());
  jit->getIRTransformLayer().setTransform(
      [machine = must(must(JITTargetMachineBuilder::detectHost()).createTargetMachine())](
          ThreadSafeModule module, MaterializationResponsibility&) {
        return optimise(std::move(module), *machine);
      });
  SymbolMap runtime;
  for (const auto& [name, address] : runtime_functions())
    runtime[jit->mangleAndIntern(name)] = {ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
  must(jit->getMainJITDylib().define(absoluteSymbols(std::move(runtime))));
  return jit;
}

} // namespace

struct Jit::Parts {
  std::unique_ptr<LLJIT> jit = create_jit();
  perch::orc::Layer perch{*jit};
};

Jit::Jit(bool waits) : parts_(std::make_unique<Parts>()), waits_(waits) {}

Jit::~Jit() = default;

void Jit::run(const Script& script, Workspace* workspace) {
  auto context = std::make_unique<llvm::LLVMContext>();
  Compiled compiled = compile(*context, script, workspace);

  const ResourceTrackerSP tracker = parts_->jit->getMainJITDylib().createResourceTracker();
  must(parts_->perch.add(tracker, ThreadSafeModule(std::move(compiled.module), std::move(context))));
  const llvm::scope_exit clean_up([&] {
    must(tracker->remove());
    keep_only(workspace != nullptr ? *workspace : Workspace());
  });
  if (const perch::Status status = waits_ ? parts_->perch.wait() : perch::Status(); !status)
    llvm::errs() << "matrix: running without Perch: " << status.message << '\n';

  std::vector<Slot> slots;
  slots.reserve(compiled.slots.size());
  for (const std::string& name : compiled.slots)
    slots.push_back(workspace->contains(name) ? workspace->at(name) : Slot());
  must(parts_->jit->lookup(entry_name)).toPtr<Entry*>()(slots.data());
  for (std::size_t i = 0; i < slots.size(); ++i)
    (*workspace)[compiled.slots[i]] = slots[i];
}

void Jit::prefetch(const Script& script) const {
  llvm::LLVMContext context;
  parts_->perch.prefetch(*compile(context, script, nullptr).module);
}

void Jit::wait_for_prefetches() const {
  parts_->perch.client().wait_for_prefetches();
}

} // namespace matrix
