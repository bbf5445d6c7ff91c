#pragma once

#include "daemon/compiler/target.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <optional>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace perch::compiler {

/// Turns modules of kernels into PTX. Whatever goes wrong with one, even a crash, declines that nest only.
class PtxBackEnd {
public:
  /// `version` is that of the PTX to assemble, times ten, if it is later than the target needs.
  explicit PtxBackEnd(const Target& target, unsigned version = 0) : target_(target), version_(version) {}

  /// Every symbol in the result starts with `prefix`, so that the PTX of several regions can be joined.
  std::string compile(llvm::Module& kernels, const std::string& prefix) const;

  /// Has ptxas check the PTX, where there is one. Returns a cubin if it knows the target itself.
  std::string assemble(const std::string& ptx);

  /// Whether ptxas has ever failed to start, been killed or run out of time. Next time it might do better.
  bool was_interrupted() const { return interrupted_; }

private:
  const std::string& ptxas_target();

  const Target& target_;
  unsigned version_;
  std::optional<std::string> ptxas_target_; // Empty if ptxas is missing or cannot read this PTX at all.
  bool interrupted_ = false;
};

/// LLVM's back ends end the process when they meet what they cannot compile, so they run in a child. Declines
/// if `job` does not return.
std::string run_isolated(llvm::LLVMContext& context, llvm::function_ref<std::string()> job);

/// Links in what the module uses of the library, and asks for its precise forms.
Result<> link_libdevice(llvm::Module& kernels, const std::string& path);

} // namespace perch::compiler
