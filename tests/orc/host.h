// An LLJIT with the layer in it, which notes what reaches its optimiser.
#pragma once

#include "hosts/orc/layer/layer.h"
#include "tests/orc/fixture.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <set>

namespace perch::test {

inline void must(llvm::Error error) {
  if (error)
    throw std::runtime_error(llvm::toString(std::move(error)));
}

inline llvm::orc::ThreadSafeModule parse(const std::string& text) {
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, error, *context);
  if (!module)
    throw std::runtime_error(error.getMessage().str());
  return {std::move(module), std::move(context)};
}

class Host {
public:
  explicit Host(const std::function<void(llvm::orc::LLJITBuilder&)>& configure = {}, Options options = {}) {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::orc::LLJITBuilder builder;
    if (configure)
      configure(builder);
    jit = llvm::cantFail(builder.create());
    jit->getExecutionSession().setErrorReporter([this](llvm::Error error) {
      const std::lock_guard lock(mutex_);
      errors += llvm::toString(std::move(error));
    });
    options.emplace_back("report", scratch_ / "report.json");
    layer.emplace(*jit, Client::open(options), /*patience=*/std::chrono::seconds(30));
    jit->getIRTransformLayer().setTransform([this](llvm::orc::ThreadSafeModule module, auto&) {
      module.withModuleDo([&](llvm::Module& ir) { optimise(ir); });
      return module;
    });
  }

  void add(const std::string& text) { must(layer->add(parse(text))); }

  void define(const std::string& name, auto* address) const {
    must(jit->getMainJITDylib().define(llvm::orc::absoluteSymbols(
        {{jit->mangleAndIntern(name),
          {llvm::orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported}}})));
  }

  template <typename T = Fill>
  T* find(const std::string& name) const {
    auto address = jit->lookup(name);
    must(address.takeError());
    return address->template toPtr<T*>();
  }

  void wait() {
    if (const Status status = layer->wait(); !status)
      throw std::runtime_error(status.message);
  }

  /// How often the function has run on Perch's CPU route.
  std::int64_t runs(llvm::StringRef function) const {
    layer->client().write_report();
    const llvm::json::Value report =
        llvm::cantFail(llvm::json::parse(must(read_file(scratch_ / "report.json"))));
    std::int64_t count = 0;
    for (const llvm::json::Value& region : *report.getAsObject()->getArray("regions"))
      if (region.getAsObject()->getString("function") == function)
        count += *region.getAsObject()->getObject("runs")->getInteger("cpu");
    return count;
  }

  bool has_compiled_loop() {
    const std::lock_guard lock(mutex_);
    return !compiled_loops.empty();
  }

  std::set<std::string> compiled_loops; // The functions whose loops the host was given.
  std::string errors;

private:
  void optimise(llvm::Module& module) {
    EXPECT_FALSE(llvm::verifyModule(module, &llvm::errs()));
    for (const llvm::Function& function : module)
      if (llvm::any_of(function, [](const llvm::BasicBlock& block) { return block.getName() == "loop"; })) {
        const std::lock_guard lock(mutex_);
        compiled_loops.insert(function.getName().str());
      }
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    must(llvm::unwrap(LLVMRunPasses(llvm::wrap(&module), "default<O3>", nullptr, options)));
    LLVMDisposePassBuilderOptions(options);
  }

  Scratch scratch_;
  std::mutex mutex_;

public:
  std::unique_ptr<llvm::orc::LLJIT> jit;
  std::optional<orc::Layer> layer;
};

} // namespace perch::test
