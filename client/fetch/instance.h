// A loaded copy of an artifact, bound to one instance of its module.
#pragma once

#include "client/courier/courier.h"
#include "client/fetch/library.h"
#include "client/runtime/region.h"
#include "client/tuning/family.h"

#include <deque>
#include <functional>

namespace perch {

/// Whom to ask for the artifact's next generation. Empty if it was loaded from bytes.
struct Origin {
  std::shared_ptr<const DaemonAddress> daemon;
  std::string key;
};

struct Instance {
  std::shared_ptr<const Artifact> artifact;
  Policy policy;
  std::deque<abi::Region> regions;
  Library library;
  void* const* functions = nullptr; // Parallels Artifact::functions.
  void** imports = nullptr;         // These two are as in abi::Header.
  void* const* variants = nullptr;
  std::deque<Family> families;
  Origin origin;

  std::vector<std::shared_ptr<Instance>> renewals; // Under lock_state. Its families have variants in them.

  std::atomic<bool> handed_out = false; // Set before any of `functions` is given to the host.
  std::shared_ptr<Instance> next_retired;
};

/// Shared by its module and by the threads that work for it. Calls hold no share: see retirement.h.
using InstancePointer = std::shared_ptr<Instance>;

/// The address of one of the host's symbols, or null. A failure ends the binding.
using Resolve = std::function<Result<void*>(const std::string& name)>;

Result<std::vector<void*>> resolve_imports(const std::vector<Import>& imports, const Resolve& resolve);

Result<InstancePointer> instantiate(std::shared_ptr<const Artifact> artifact, const Policy& policy,
                                    const Resolve& resolve);

} // namespace perch
