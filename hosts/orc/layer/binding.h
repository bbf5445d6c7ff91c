#pragma once

#include "hosts/orc/layer/symbol_table.h"

#include <perch/perch.h>

#include <atomic>
#include <functional>
#include <string>
#include <string_view>

namespace perch::orc {

/// When to start the compile after a miss. Started at once, it competes with the host's own for the cores.
enum class Compile { at_once, after_attach };

/// Ties one exposed module to libperch: answers the resolver, and swaps functions when the artifact arrives.
///
/// A host submits, compiles its own copy meanwhile, and then attaches. One thread at a time may use a
/// binding. Destroy it before closing its client; functions that were swapped stay so.
class Binding {
public:
  /// Gives the address of a symbol that the module only declares, or null to leave it to dlsym.
  using DeclarationResolver = std::function<void*(std::string_view name)>;

  Binding(perch_client* client, std::string name, DeclarationResolver resolve_declaration);
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding();

  /// Asks for the artifact of `ir`, the module as it was before `expose`. Returns at once.
  perch_status submit(std::string_view ir, Compile when);

  /// Takes an artifact's bytes in place of `submit`, and swaps before it returns. Attach first.
  perch_status load(std::string_view artifact);

  /// Says where the host's copy is. If the artifact is already here, swaps before it returns.
  void attach(const SymbolTable& table);

  /// Returns once the functions are swapped, or it is known that they never will be.
  perch_status wait();

private:
  perch_module_options module_options();
  const SymbolIndex& await_symbols();
  void* resolve(const char* name);
  void swap_functions(perch_module* module);

  perch_client* client_;
  perch_module* module_ = nullptr;
  std::string name_;
  DeclarationResolver resolve_declaration_;
  SymbolIndex symbols_; // Written only while attached_ is false.
  std::atomic<bool> attached_ = false;
  std::atomic<bool> arrived_ = false; // libperch has an artifact, and has begun to bind it.
};

} // namespace perch::orc
