// Declarations get rows too. That leaves finding them to the JIT's linker, under its own rules and on its own
// threads, and makes ORC hold a replacement's caller back until all that it may call is ready.
#include "plan.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

#include <dlfcn.h>

namespace perch::orc {
namespace {

bool is_in_process(llvm::StringRef name) {
  return dlsym(RTLD_DEFAULT, name.str().c_str()) != nullptr;
}

/// libperch takes a missing address from the process, where the host's code would see null.
bool hides_weak_symbol(const llvm::Module& module, const llvm::StringSet<>& linkable) {
  return llvm::any_of(module.global_values(), [&](const llvm::GlobalValue& value) {
    return value.hasExternalWeakLinkage() && !value.use_empty() && !linkable.contains(value.getName()) &&
           is_in_process(value.getName());
  });
}

/// No value unless the swap is sure to succeed, for a hollow function has nothing to fall back on.
std::optional<std::vector<Exposed>> plan_for(const Arrival& arrival, llvm::Module& module,
                                             const llvm::StringSet<>& linkable) {
  llvm::MapVector<llvm::GlobalValue*, Treatment> treatments;
  for (const std::string& name : arrival.imports) {
    llvm::GlobalValue* value = module.getNamedValue(name);
    if (value == nullptr ||
        (value->isDeclaration() && value->use_empty())) { // Perch's optimiser added the use.
      if (!is_in_process(name))
        return std::nullopt;
    } else if (value->isDeclarationForLinker() ? linkable.contains(name) : has_fixed_address(*value)) {
      treatments[value] = Treatment::listed;
    } else if (!value->hasExternalWeakLinkage()) {
      return std::nullopt;
    }
  }
  for (const std::string& name : arrival.functions)
    if (llvm::Function* function = module.getFunction(name); function != nullptr && can_swap(*function))
      treatments[function] = can_hollow(*function) ? Treatment::hollow : Treatment::swappable;

  std::vector<Exposed> values;
  for (const auto& [value, treatment] : treatments)
    values.push_back({value, treatment});
  return values;
}

} // namespace

std::vector<std::string> used_declarations(const llvm::Module& module) {
  std::vector<std::string> names;
  for (const llvm::GlobalValue& value : module.global_values())
    if (value.isDeclarationForLinker() && !value.use_empty() && has_fixed_address(value))
      names.push_back(value.getName().str());
  return names;
}

std::vector<Exposed> plan_exposure(llvm::Module& module, const llvm::StringSet<>& linkable,
                                   const std::optional<Arrival>& arrival) {
  if ((arrival && arrival->functions.empty()) || hides_weak_symbol(module, linkable))
    return {};
  if (arrival)
    if (std::optional<std::vector<Exposed>> exact = plan_for(*arrival, module, linkable))
      return std::move(*exact);

  std::vector<Exposed> values = all_definitions(module);
  for (llvm::GlobalValue& value : module.global_values())
    if (linkable.contains(value.getName()))
      values.push_back({&value});
  return values;
}

} // namespace perch::orc
