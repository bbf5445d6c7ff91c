#pragma once

#include "daemon/compiler/target.h"

#include <optional>

namespace llvm {
class Module;
} // namespace llvm

namespace perch::compiler {

/// Turns modules of kernels into PTX. Whatever goes wrong with one, even a crash, declines that nest only.
class PtxBackEnd {
public:
  explicit PtxBackEnd(const Target& target) : target_(target) {}

  /// Every symbol in the result starts with `prefix`, so that the PTX of several regions can be joined.
  std::string compile(llvm::Module& kernels, const std::string& prefix) const;

  /// Has ptxas check the PTX, where there is one. Returns a cubin if it knows the target itself.
  std::string assemble(const std::string& ptx);

  /// Whether ptxas has ever failed to start, been killed or run out of time. Next time it might do better.
  bool was_interrupted() const { return interrupted_; }

private:
  const std::string& ptxas_target();

  const Target& target_;
  std::optional<std::string> ptxas_target_; // Empty if ptxas is missing or cannot read this PTX at all.
  bool interrupted_ = false;
};

} // namespace perch::compiler
