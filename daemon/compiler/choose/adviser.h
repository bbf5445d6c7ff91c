// Follows the IR's hints where that is safe, and tells in each loop's remark what became of them.
#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/choose/hints.h"
#include "daemon/compiler/lift/site.h"

namespace perch::compiler {

/// For each loop that claims to be parallel, why it may not be, or nothing. Adds those that are to
/// Nest::parallel_hints.
std::vector<std::string> check_claims(Nest& nest, const Site& site, const Dependences& dependences,
                                      llvm::ArrayRef<unsigned> claims);

class Adviser {
public:
  explicit Adviser(const Remarks& remarks) : remarks_(remarks) {}

  /// Before the module's loops are tagged.
  void read(llvm::Module& module) { hints_ = take_hints(module); }

  /// Starts on a nest, and fills in what `settled` leaves open. Of two hints the outer loop's wins.
  /// An `obstacle` says why no hint can be followed.
  Choices advise(const Site& site, const Choices& settled, const std::string& obstacle);

  /// The site's loops that claim to be parallel.
  std::vector<unsigned> parallel_claims(const Site& site) const;

  /// Takes what `check_claims` said of those.
  void answer_claims(const Site& site, llvm::ArrayRef<std::string> doubts);

  /// The nest has code for these routes.
  void conclude(bool gpu, bool cpu, bool gpu_reduces = false);

  std::vector<std::string> notes(const Remark& loop) const;

private:
  /// Why each hint was ignored. Empty for one that was followed.
  using Outcomes = std::map<const Hint*, std::string>;

  llvm::ArrayRef<Hint> hints_on(const Remark& loop) const;
  llvm::ArrayRef<Hint> hints_on(std::optional<LoopTag> loop) const;

  const Remarks& remarks_;
  Hints hints_;
  Outcomes pending_; // For the nest at hand.
  Outcomes outcomes_;
};

} // namespace perch::compiler
