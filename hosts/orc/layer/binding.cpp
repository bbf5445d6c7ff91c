#include "hosts/orc/layer/binding.h"

#include <utility>

namespace perch::orc {
namespace {

/// Binding an artifact that has arrived takes well under a millisecond. The limit is for a starved thread.
constexpr std::int64_t binding_milliseconds = 100;

} // namespace

Binding::Binding(perch_client* client, std::string name, DeclarationResolver resolve_declaration)
    : client_(client), name_(std::move(name)), resolve_declaration_(std::move(resolve_declaration)) {}

Binding::~Binding() {
  // If the host's own compile failed, the resolver may still be waiting, and releasing waits for it.
  attached_ = true;
  attached_.notify_all();
  perch_release(module_);
}

perch_status Binding::submit(std::string_view ir, Compile when) {
  perch_module_options options = module_options();
  if (when == Compile::after_attach)
    options.on_miss = [](void* self) { static_cast<Binding*>(self)->attached_.wait(false); };
  return perch_submit(client_, ir.data(), ir.size(), &options, &module_);
}

perch_status Binding::load(std::string_view artifact) {
  const perch_module_options options = module_options();
  return perch_load(client_, artifact.data(), artifact.size(), &options, &module_);
}

void Binding::attach(const SymbolTable& table) {
  symbols_ = index_by_name(table);
  attached_ = true;
  attached_.notify_all();
  if (arrived_)
    perch_wait(module_, binding_milliseconds);
}

perch_status Binding::wait() {
  return module_ != nullptr ? perch_wait(module_, PERCH_FOREVER) : PERCH_UNAVAILABLE;
}

perch_module_options Binding::module_options() {
  return {
      .size = sizeof(perch_module_options),
      .name = name_.c_str(),
      .resolve = [](void* self, const char* name) { return static_cast<Binding*>(self)->resolve(name); },
      .on_ready =
          [](void* self, perch_module* module, perch_status status) {
            if (status == PERCH_OK)
              static_cast<Binding*>(self)->swap_functions(module);
          },
      .context = this,
  };
}

const SymbolIndex& Binding::await_symbols() {
  arrived_ = true;
  attached_.wait(false);
  return symbols_;
}

void* Binding::resolve(const char* name) {
  const SymbolIndex& symbols = await_symbols();
  const auto found = symbols.find(name);
  return found != symbols.end() ? found->second->address : resolve_declaration_(name);
}

void Binding::swap_functions(perch_module* module) {
  const SymbolIndex& symbols = await_symbols();
  for (std::size_t i = 0; i < perch_function_count(module); ++i) {
    const char* name = perch_function_name(module, i);
    const auto found = symbols.find(name);
    perch_function replacement = nullptr;
    if (found != symbols.end() && found->second->target != nullptr &&
        perch_lookup(module, name, &replacement) == PERCH_OK)
      std::atomic_ref(found->second->target).store(reinterpret_cast<void*>(replacement));
  }
}

} // namespace perch::orc
