#include "hosts/orc/run/jit.h"

#include "hosts/orc/layer/layer.h"
#include "hosts/orc/run/diagnostic.h"
#include "hosts/orc/run/static_libc.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/EHFrameRegistrationPlugin.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/TargetSelect.h>

#include <cstdlib>
#include <set>

namespace perch::run {
namespace {

using llvm::Expected;
using llvm::orc::LLJIT;

[[noreturn]] void give_up(const std::string& cause) {
  complain("cannot compile the module: " + cause);
  std::_Exit(EXIT_FAILURE);
}

void on_diagnostic(const llvm::DiagnosticInfo* diagnostic, void* /*context*/) {
  if (diagnostic->getSeverity() != llvm::DS_Error)
    return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  give_up(text);
}

std::string describe(llvm::Error error) {
  std::set<std::string> missing;
  error = llvm::handleErrors(std::move(error), [&](const llvm::orc::SymbolsNotFound& not_found) {
    for (const llvm::orc::SymbolStringPtr& symbol : not_found.getSymbols()) {
      llvm::StringRef name = *symbol;
      name.consume_front("__emutls_v.");
      missing.insert(llvm::demangle(name));
    }
  });
  if (error)
    return llvm::toString(std::move(error));
  return "unresolved symbol" + std::string(missing.size() == 1 ? " " : "s ") + llvm::join(missing, ", ") +
         "; add the definition with llvm-link, or its library with LD_PRELOAD";
}

/// JITLink, with unwind tables registered so that exceptions pass through JIT code.
Expected<std::unique_ptr<llvm::orc::ObjectLayer>> create_linker(llvm::orc::ExecutionSession& session) {
  auto unwind_tables = llvm::orc::EHFrameRegistrationPlugin::Create(session);
  if (!unwind_tables)
    return unwind_tables.takeError();
  auto linker = std::make_unique<llvm::orc::ObjectLinkingLayer>(session);
  linker->addPlugin(std::move(*unwind_tables));
  return linker;
}

Expected<std::unique_ptr<LLJIT>> create_jit(const llvm::Module& module) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  auto machine = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!machine)
    return machine.takeError();
  machine->setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);

  llvm::orc::LLJITBuilder builder;
  if (!module.getDataLayout().isDefault())
    builder.setDataLayout(module.getDataLayout());
  return builder.setJITTargetMachineBuilder(std::move(*machine))
      .setObjectLinkingLayerCreator(create_linker)
      .setPlatformSetUp(llvm::orc::setUpInactivePlatform) // See startup.h.
      .create();
}

llvm::Error define_static_libc(LLJIT& jit) {
  llvm::orc::SymbolMap symbols;
  for (const auto& [name, address] : static_libc_symbols())
    symbols[jit.mangleAndIntern(name)] = {llvm::orc::ExecutorAddr::fromPtr(address),
                                          llvm::JITSymbolFlags::Exported};
  return jit.getProcessSymbolsJITDylib()->define(llvm::orc::absoluteSymbols(std::move(symbols)));
}

/// Never destroyed: the program's threads and exit handlers run its code until the very end.
struct Session {
  std::unique_ptr<LLJIT> jit;
  orc::Layer layer{*jit, Client::borrow(nullptr)}; // The module comes with its binding.
  std::string first_error; // A failed lookup says only that it failed. The cause is reported apart.
};

} // namespace

Result<void*> compile_and_link(std::unique_ptr<llvm::Module> module,
                               std::unique_ptr<llvm::LLVMContext> context,
                               std::shared_ptr<orc::Binding> binding, std::string_view symbol) {
  const llvm::ScopedFatalErrorHandler on_fatal_error([](void*, const char* cause, bool) { give_up(cause); });
  context->setDiagnosticHandlerCallBack(on_diagnostic);
  llvm::orc::ThreadSafeModule owned(std::move(module), std::move(context));

  auto created = create_jit(*owned.getModuleUnlocked());
  if (!created)
    return failure(describe(created.takeError()));
  auto* session = new Session{.jit = std::move(*created)};
  llvm::BuryPointer(session);
  LLJIT& jit = *session->jit;
  jit.getExecutionSession().setErrorReporter([session](llvm::Error error) {
    const std::string cause = describe(std::move(error));
    if (session->first_error.empty())
      session->first_error = cause;
  });

  if (llvm::Error error = define_static_libc(jit))
    return failure(describe(std::move(error)));
  if (llvm::Error error = session->layer.add(jit.getMainJITDylib().getDefaultResourceTracker(),
                                             std::move(owned), std::move(binding)))
    return failure(describe(std::move(error)));
  auto address = jit.lookup(symbol);
  if (!address) {
    const std::string effect = describe(address.takeError());
    return failure(session->first_error.empty() ? effect : session->first_error);
  }
  return address->toPtr<void*>();
}

} // namespace perch::run
