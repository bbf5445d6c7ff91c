#pragma once

#include "examples/matrix/runtime.h"
#include "examples/matrix/syntax.h"

#include <memory>

namespace matrix {

/// An LLJIT with Perch in it. This is the only part of the example that knows of Perch.
class Jit {
public:
  /// With `waits`, each run first waits for Perch's artifact, as a test or a benchmark wants.
  explicit Jit(bool waits);
  ~Jit();

  /// Throws Error, and then leaves the workspace as it was.
  void run(const Script& script, Workspace* workspace);

  /// Has Perch compile a script that may be run later. Any thread may call this. Throws Error.
  void prefetch(const Script& script) const;
  void wait_for_prefetches() const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  bool waits_;
};

} // namespace matrix
