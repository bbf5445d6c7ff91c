#pragma once

#include "symbol_table.h"

#include <perch/perch.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>

namespace perch::orc {

/// When to start the compile after a miss. Started at once, it competes with the host's own for the cores.
enum class Compile { at_once, after_attach };

/// What is known of an artifact that has arrived.
struct Arrival {
  std::vector<std::string> functions; // Those that it replaces.
  std::vector<std::string> imports;   // The symbols whose addresses it needs.
};

/// Ties one exposed module to libperch, and swaps functions once both the artifact and the host's copy are
/// there, whichever comes last. It needs no LLVM. Any thread may call any method, once `submit` or `load` has
/// returned. Functions that were swapped stay so when it is destroyed, unless it was closed for good.
///
/// The artifact is loaded as soon as it arrives, with stand-ins for its imports, and is rebound just before
/// the swap. So all that can fail has been tried before the host decides what to compile, and libperch's
/// thread never waits for a module that the host may never compile.
class Binding {
public:
  Binding() = default;
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding();

  /// Asks for the artifact of `ir`, the module as it was before `expose`. Returns at once.
  void submit(const Client& client, std::string name, std::string_view ir, Compile when = Compile::at_once);

  /// Takes an artifact's bytes in place of `submit`.
  void load(const Client& client, std::string name, std::string_view artifact);

  /// Waits for the look-up in this machine's cache, never for a daemon. No value if the artifact is still to
  /// come, and an empty one if it never will. `attach` or `close` must follow, once the host has compiled.
  std::optional<Arrival> await_look_up(std::chrono::milliseconds limit);

  /// Says where the host's copy is, and may be repeated. Returns whether the functions are swapped.
  bool attach(const SymbolTable& table);

  /// Afterwards the host's copy is never touched.
  void close();

  /// Closes, but first lets a compile that relies on the artifact get as far as `attach`.
  void close_when_safe();

  /// Closes, and lets the artifact's code be unloaded. None of it may be running, or be called again.
  void close_for_good();

  /// Returns once the artifact has arrived, and has been swapped in if the host has begun its compile.
  Status wait(std::chrono::milliseconds limit = forever);

private:
  ModuleOptions module_options(std::string name);
  void on_ready(ModuleRef module, const Status& status);
  void swap_if_possible();
  bool awaits_table() const { return host_compiles_ && table_ == nullptr && !closed_; }

  std::mutex mutex_; // Guards all but module_.
  std::condition_variable changed_;
  Arrival arrival_;
  ModuleRef arrived_; // Set if the artifact came. It may be, before module_ is.
  Status outcome_{PERCH_PENDING, {}};
  const SymbolTable* table_ = nullptr;
  bool missed_ = false;
  bool host_compiles_ = false;
  bool swapped_ = false;
  bool closed_ = false;
  bool unload_ = false;
  Module module_; // Last, so that its callbacks have ended before the rest is destroyed.
};

} // namespace perch::orc
