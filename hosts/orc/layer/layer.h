// Perch for an LLJIT:
//
//   perch::orc::Layer perch(*jit);                  // After the JIT, so that it is destroyed first.
//   llvm::Error error = perch.add(std::move(tsm));  // In place of jit->addIRModule.
//
// The module's own code runs until the artifact arrives, and then every later call goes to the replacement.
// If the artifact is cached, the JIT never sees the replaced bodies. Whatever goes wrong with Perch, the
// module runs as if it had been given to addIRModule. docs/orc.md has the rest.
#pragma once

#include "binding.h"

#include <llvm/ExecutionEngine/Orc/Layer.h>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace perch::orc {

/// Sits above the JIT's IR transform layer. Any thread may call any method.
class Layer : public llvm::orc::IRLayer, private llvm::orc::ResourceManager {
public:
  /// A look-up in the cache takes about a millisecond. The limit is for a starved thread or a slow disk.
  static constexpr std::chrono::milliseconds default_patience{50};

  /// A module's compile waits up to `patience` to learn whether its artifact is cached.
  explicit Layer(llvm::orc::LLJIT& jit, Client client = Client::open(),
                 std::chrono::milliseconds patience = default_patience);

  /// Functions that were swapped stay so.
  ~Layer() override;

  /// Each asks for the artifact at once, and leaves the module to be compiled when it is first looked up.
  llvm::Error add(llvm::orc::ThreadSafeModule module); // To the main JITDylib.
  llvm::Error add(llvm::orc::ResourceTrackerSP tracker, llvm::orc::ThreadSafeModule module) override;
  using IRLayer::add;

  /// For a host that has submitted the module itself, such as from the bytes of a file.
  llvm::Error add(llvm::orc::ResourceTrackerSP tracker, llvm::orc::ThreadSafeModule module,
                  std::shared_ptr<Binding> binding);

  /// For a layer above this one, which must see to static constructors itself.
  void emit(std::unique_ptr<llvm::orc::MaterializationResponsibility> responsibility,
            llvm::orc::ThreadSafeModule module) override;

  /// Has the artifact compiled at low priority, for a later `add` of an equal module in any process.
  Status prefetch(const llvm::Module& module) const;

  /// For tests and benchmarks: waits for the artifacts of all modules so far. Returns the first failure.
  Status wait(std::chrono::milliseconds limit = forever);

  const Client& client() const { return client_; }

private:
  using Bindings = std::vector<std::shared_ptr<Binding>>;

  /// Null if the module has no loop.
  std::shared_ptr<Binding> submit(llvm::orc::ThreadSafeModule& module) const;
  void track(llvm::orc::ResourceKey key, std::shared_ptr<Binding> binding);
  Bindings take(llvm::orc::ResourceKey key);

  llvm::Error handleRemoveResources(llvm::orc::JITDylib& library, llvm::orc::ResourceKey key) override;
  void handleTransferResources(llvm::orc::JITDylib& library, llvm::orc::ResourceKey to,
                               llvm::orc::ResourceKey from) override;

  llvm::orc::LLJIT& jit_;
  const Client client_;
  const std::chrono::milliseconds patience_;
  std::mutex mutex_; // Guards bindings_. Taken after the session's lock, and held for moments.
  llvm::DenseMap<llvm::orc::ResourceKey, Bindings> bindings_;
};

} // namespace perch::orc
