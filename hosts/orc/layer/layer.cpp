#include "layer.h"

#include "plan.h"
#include "structors.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <atomic>

namespace perch::orc {
namespace {

using namespace llvm::orc;
using llvm::Error;

std::string unique_name(const char* prefix) {
  static std::atomic<std::uint64_t> count{0};
  return prefix + std::to_string(count++);
}

bool is_worth_asking(const llvm::Module& module) {
  return llvm::any_of(module, can_swap);
}

std::string bitcode_of(const llvm::Module& module) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(module, stream);
  return bytes;
}

/// ORC must know a module's symbols from the start, but the table's rows are not known until it is compiled.
std::string reserve_table(llvm::Module& module) {
  name_unnamed_values(module);
  llvm::Constant* zero = llvm::ConstantInt::get(llvm::Type::getInt8Ty(module.getContext()), 0);
  const auto* table =
      new llvm::GlobalVariable(module, zero->getType(), /*isConstant=*/true,
                               llvm::GlobalValue::ExternalLinkage, zero, unique_name("perch.table."));
  return table->getName().str();
}

/// Those of `names` that code in `library` can link to. It materialises none of them.
llvm::Expected<llvm::StringSet<>> find_linkable(LLJIT& jit, JITDylib& library,
                                                const std::vector<std::string>& names) {
  SymbolLookupSet wanted;
  for (const std::string& name : names)
    wanted.add(jit.mangleAndIntern(name), SymbolLookupFlags::WeaklyReferencedSymbol);
  wanted.removeDuplicates(); // "f" and "\01f" are one symbol.
  JITDylibSearchOrder order = library.withLinkOrderDo([](const JITDylibSearchOrder& own) { return own; });
  auto found = jit.getExecutionSession().lookupFlags(LookupKind::Static, std::move(order), std::move(wanted));
  if (!found)
    return found.takeError();
  llvm::StringSet<> linkable;
  for (const std::string& name : names)
    if (found->contains(jit.mangleAndIntern(name)))
      linkable.insert(name);
  return linkable;
}

void on_first_call(void* binding, const SymbolTable* table) {
  if (!static_cast<Binding*>(binding)->attach(*table))
    llvm::report_fatal_error(
        "perch: a function was called after it, or a library that it needs, was removed");
}

void attach_when_linked(JITDylib& library, const SymbolStringPtr& table, std::shared_ptr<Binding> binding) {
  auto attach = [binding = std::move(binding)](llvm::Expected<SymbolMap> symbols) {
    if (symbols) {
      binding->attach(*symbols->begin()->second.getAddress().toPtr<const SymbolTable*>());
    } else {
      llvm::consumeError(symbols.takeError()); // The look-up that wanted the module is told too.
      binding->close();
    }
  };
  library.getExecutionSession().lookup(
      LookupKind::Static, makeJITDylibSearchOrder(&library, JITDylibLookupFlags::MatchAllSymbols),
      SymbolLookupSet(table), SymbolState::Ready, std::move(attach), NoDependenciesToRegister);
}

/// A module's way to the layer below. It does not refer to the Layer, which may be gone by then.
struct Passage {
  LLJIT& jit;
  std::shared_ptr<Binding> binding;
  std::string table_name;
  std::chrono::milliseconds patience;

  void emit(std::unique_ptr<MaterializationResponsibility> responsibility, ThreadSafeModule module) const {
    JITDylib& library = responsibility->getTargetJITDylib();
    // The JIT's generators may want the module's context, so they are asked outside its lock.
    auto linkable = find_linkable(jit, library, module.withModuleDo(used_declarations));
    if (!linkable) {
      binding->close();
      jit.getExecutionSession().reportError(linkable.takeError());
      return responsibility->failMaterialization();
    }
    const std::optional<Arrival> arrival = binding->await_look_up(patience);
    const bool exposed = module.withModuleDo([&](llvm::Module& ir) {
      std::vector<Exposed> values = plan_exposure(ir, *linkable, arrival);
      llvm::GlobalVariable* reserved = ir.getNamedGlobal(table_name);
      llvm::erase_if(values, [&](const Exposed& each) { return each.value == reserved; });
      if (values.empty())
        return false;
      reserved->eraseFromParent();
      expose(ir, table_name, values, {on_first_call, binding.get()});
      return true;
    });
    if (exposed)
      attach_when_linked(library, jit.mangleAndIntern(table_name), binding);
    else
      binding->close();
    jit.getIRTransformLayer().emit(std::move(responsibility), std::move(module));
  }
};

class Unit : public IRMaterializationUnit {
public:
  Unit(Passage passage, ThreadSafeModule module)
      : IRMaterializationUnit(passage.jit.getExecutionSession(),
                              *passage.jit.getIRTransformLayer().getManglingOptions(), std::move(module)),
        passage_(std::move(passage)) {}

private:
  void materialize(std::unique_ptr<MaterializationResponsibility> responsibility) override {
    SymbolToDefinition.clear();
    passage_.emit(std::move(responsibility), std::move(TSM));
  }

  Passage passage_;
};

/// As LLJIT::addIRModule does.
Error apply_data_layout(llvm::Module& module, const llvm::DataLayout& layout) {
  if (module.getDataLayout().isDefault())
    module.setDataLayout(layout);
  if (module.getDataLayout() == layout)
    return Error::success();
  return llvm::createStringError(llvm::inconvertibleErrorCode(),
                                 "the module's data layout is " + module.getDataLayoutStr() +
                                     ", but the JIT's is " + layout.getStringRepresentation());
}

} // namespace

Layer::Layer(LLJIT& jit, Client client, std::chrono::milliseconds patience)
    : IRLayer(jit.getExecutionSession(), jit.getIRTransformLayer().getManglingOptions()), jit_(jit),
      client_(std::move(client)), patience_(patience) {
  getExecutionSession().registerResourceManager(*this);
}

Layer::~Layer() {
  getExecutionSession().deregisterResourceManager(*this);
  // Nothing will tell a binding now when its table is freed. One whose module is still to be compiled gets
  // closed too, and that module then runs as it was written.
  for (const auto& [key, bindings] : bindings_)
    for (const std::shared_ptr<Binding>& binding : bindings)
      binding->close_when_safe();
}

Error Layer::add(ThreadSafeModule module) {
  return add(jit_.getMainJITDylib(), std::move(module));
}

Error Layer::add(ResourceTrackerSP tracker, ThreadSafeModule module) {
  std::shared_ptr<Binding> binding = submit(module);
  return binding ? add(std::move(tracker), std::move(module), std::move(binding))
                 : jit_.addIRModule(std::move(tracker), std::move(module));
}

Error Layer::add(ResourceTrackerSP tracker, ThreadSafeModule module, std::shared_ptr<Binding> binding) {
  if (Error error =
          module.withModuleDo([&](llvm::Module& ir) { return apply_data_layout(ir, jit_.getDataLayout()); }))
    return error;
  Passage passage{jit_, binding, module.withModuleDo(reserve_table), patience_};
  ThreadSafeModule structors(module.withModuleDo([](llvm::Module& ir) {
    return take_structors(ir, unique_name("perch.structors."));
  }),
                             module.getContext());

  // Tracked first, for once it is defined another thread may compile it, and then remove it.
  if (Error error = tracker->withResourceKeyDo([&](ResourceKey key) { track(key, binding); }))
    return error;
  if (Error error = tracker->getJITDylib().define(
          std::make_unique<Unit>(std::move(passage), std::move(module)), tracker)) {
    binding->close();
    return error;
  }
  return structors ? jit_.addIRModule(std::move(tracker), std::move(structors)) : Error::success();
}

void Layer::emit(std::unique_ptr<MaterializationResponsibility> responsibility, ThreadSafeModule module) {
  const std::shared_ptr<Binding> binding = submit(module);
  if (!binding)
    return jit_.getIRTransformLayer().emit(std::move(responsibility), std::move(module));
  const Passage passage{jit_, binding, module.withModuleDo(reserve_table), patience_};
  Error error = responsibility->withResourceKeyDo([&](ResourceKey key) { track(key, binding); });
  if (!error)
    error = responsibility->defineMaterializing(
        {{jit_.mangleAndIntern(passage.table_name), llvm::JITSymbolFlags::Exported}});
  if (!error)
    return passage.emit(std::move(responsibility), std::move(module));
  getExecutionSession().reportError(std::move(error));
  responsibility->failMaterialization();
}

std::shared_ptr<Binding> Layer::submit(ThreadSafeModule& module) const {
  return module.withModuleDo([&](const llvm::Module& ir) -> std::shared_ptr<Binding> {
    if (!client_ || !is_worth_asking(ir))
      return nullptr;
    auto binding = std::make_shared<Binding>();
    binding->submit(client_, ir.getModuleIdentifier(), bitcode_of(ir));
    return binding;
  });
}

Status Layer::prefetch(const llvm::Module& module) const {
  if (!is_worth_asking(module))
    return {};
  ModuleOptions options;
  options.name = module.getModuleIdentifier();
  return client_.prefetch_module(bitcode_of(module), std::move(options));
}

Status Layer::wait(std::chrono::milliseconds limit) {
  using std::chrono::milliseconds;
  const auto start = std::chrono::steady_clock::now();
  Bindings all;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, bindings] : bindings_)
      llvm::append_range(all, bindings);
  }
  Status first = client_.error();
  for (const std::shared_ptr<Binding>& binding : all) {
    const auto spent = std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start);
    Status status = binding->wait(limit.count() < 0 ? forever : std::max(limit - spent, milliseconds(0)));
    if (first)
      first = std::move(status);
  }
  return first;
}

void Layer::track(ResourceKey key, std::shared_ptr<Binding> binding) {
  const std::lock_guard lock(mutex_);
  bindings_[key].push_back(std::move(binding));
}

Layer::Bindings Layer::take(ResourceKey key) {
  const std::lock_guard lock(mutex_);
  Bindings taken = std::move(bindings_[key]);
  bindings_.erase(key);
  return taken;
}

// ORC tells its managers last to first, so the tables are still in memory.
Error Layer::handleRemoveResources(JITDylib& /*library*/, ResourceKey key) {
  for (const std::shared_ptr<Binding>& binding : take(key))
    binding->close_for_good();
  return Error::success();
}

void Layer::handleTransferResources(JITDylib& /*library*/, ResourceKey to, ResourceKey from) {
  for (std::shared_ptr<Binding>& binding : take(from))
    track(to, std::move(binding));
}

} // namespace perch::orc
