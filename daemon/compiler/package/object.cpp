#include "daemon/compiler/package/object.h"

#include "daemon/compiler/cpu/vector_math.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/package/header.h"
#include "daemon/compiler/package/symbols.h"
#include "daemon/compiler/reuse/nameless.h"

#include <llvm/Linker/Linker.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// It starts from the text, in a context of its own, so the result depends on its arguments alone.
std::string compile_unit(const std::string& unit, const std::string& cpu_level, std::string* optimised) {
  LLVMContext context;
  const std::unique_ptr<Module> module = parse_text(unit, context);
  context.setDiscardValueNames(!optimised);
  const auto machine = target_machine(module->getTargetTriple(), cpu_level);
  verify_generated(*module);
  cpu::with_vector_forms(*module, [&] { optimise(*module, *machine); });
  import_declarations(*module);
  verify_generated(*module);
  if (optimised)
    *optimised = text(*module);
  return generate_code(*module, *machine, CodeFormat::object);
}

} // namespace

ObjectMaker::ObjectMaker(const Module& module, HostDefinitions definitions, const CompileOptions& options,
                         Parts& parts)
    : module_(module), definitions_(std::move(definitions)), options_(options), parts_(parts) {}

std::string ObjectMaker::make(const Unit& unit, Module& host_ir) {
  const std::string& level = options_.cpu_level;
  const auto rename = [&](const std::string& symbol) { return final_name(unit, symbol); };
  if (!options_.keep_host_ir) {
    const Digest key = FieldHasher().add("unit", unit.text).add("cpu level", level).finish();
    const auto compile = [&] { return Part{compile_unit(unit.text, level, nullptr)}; };
    return rename_symbols(parts_.find_or_make("object", key, compile), rename);
  }

  std::string optimised;
  std::string object = rename_symbols(compile_unit(unit.text, level, &optimised), rename);
  std::unique_ptr<Module> module = parse_text(optimised, host_ir.getContext());
  for (GlobalValue& value : module->global_values())
    if (!value.hasLocalLinkage())
      value.setName(rename(value.getName().str()));
  if (Linker::linkModules(host_ir, std::move(module)))
    throw std::runtime_error("the artifact's units do not link");
  return object;
}

std::string ObjectMaker::final_name(const Unit& unit, const std::string& symbol) {
  const bool slot = symbol.starts_with(slot_prefix);
  std::string name = slot ? symbol.substr(slot_prefix.size()) : symbol;
  if (const auto known = unit.names.find(name); known != unit.names.end())
    name = known->second;
  if (slot)
    return import_slot(import(name));
  if (const auto definition = definitions_.find(name); definition != definitions_.end())
    throw std::runtime_error("the artifact would need the address of " + definition->second + " in its data");
  return GlobalValue::dropLLVMManglingEscape(name).str();
}

// The optimiser may call functions that the module does not declare.
std::size_t ObjectMaker::import(const std::string& name) {
  const auto [slot, fresh] = slots_.try_emplace(name, imports_.size());
  if (fresh) {
    const auto definition = definitions_.find(name);
    const bool defined = definition != definitions_.end();
    const GlobalValue* declared = module_.getNamedValue(name);
    imports_.push_back(
        {defined ? definition->second : name, defined, declared && declared->hasExternalWeakLinkage()});
  }
  return slot->second;
}

} // namespace perch::compiler
