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
  void* const* imports = nullptr;   // These two are as in abi::Header.
  void* const* variants = nullptr;
  std::deque<Family> families;
  Origin origin;

  /// Set before any of `functions` is given to the host. Nothing tells when the last call to one has
  /// returned, so such an instance is never destroyed.
  std::atomic<bool> handed_out = false;
  Instance* next_retired = nullptr;
};

struct Retire {
  void operator()(Instance* instance) const noexcept;
};
using InstancePointer = std::unique_ptr<Instance, Retire>;

/// The address of one of the host's symbols, or null. A failure ends the binding.
using Resolve = std::function<Result<void*>(const std::string& name)>;

Result<InstancePointer> instantiate(std::shared_ptr<const Artifact> artifact, const Policy& policy,
                                    const Resolve& resolve);

} // namespace perch
