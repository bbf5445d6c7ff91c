// All that the user, the tuner and the IR's hints have to say about a module's nests, in that order of
// authority. The stages call it in the order of its methods.
#pragma once

#include "daemon/compiler/choose/adviser.h"
#include "daemon/compiler/jscop/exchange.h"
#include "proto/choice_text.h"

namespace perch::compiler {

/// Whatever is wrong with the user's own choices or schedules is thrown as a Rejection.
class Chooser {
public:
  Chooser(const CompileOptions& options, const Remarks& remarks);

  /// Before the module's loops are tagged.
  void read_hints(llvm::Module& module) { adviser_.read(module); }

  /// For a nest that was just lifted from `function`.
  Choices choose(const llvm::Function& function, const Site& site);

  /// The loops that claim to be parallel, for `check_claims`. A variant has none.
  std::vector<unsigned> parallel_claims(const Site& site) const;

  /// Whether a schedule is to be imported or exported. Only then is `exchange` needed.
  bool exchanges() const { return !attempt_.varying && exchange_.is_wanted(); }

  /// For a nest that was just analysed. It may set Nest::imported.
  void exchange(Nest& nest, const Site& site, Dependences& dependences);

  void answer_claims(const Site& site, llvm::ArrayRef<std::string> doubts) {
    adviser_.answer_claims(site, doubts);
  }

  /// For each Decline. True means that advice was to blame: lift the same nest again, and `choose` will leave
  /// that advice out.
  bool should_retry(const Decline& why);

  /// For a variant of the nest at hand, whose default code is done.
  Result<Choices> vary(const Nest& original, const Choices& tuned);

  /// One of these two ends each nest: it has code for one or both routes, or for neither.
  void taken(bool gpu, bool cpu, bool gpu_reduces);
  void declined(const Decline& why);

  /// Once the artifact has its remarks.
  void finish(Artifact& artifact) const;

private:
  /// The nest at hand.
  struct Attempt {
    const llvm::Function* function = nullptr;
    std::string title;
    Choices user;
    bool hinted = false;
    bool varying = false;
    std::string without_hints; // Why, or empty.
  };

  void check_aims() const;

  const Remarks& remarks_;
  std::vector<AimedChoices> sets_;
  std::vector<bool> matched_; // Parallels `sets_`.
  Adviser adviser_;
  jscop::Exchange exchange_;
  Attempt attempt_;
};

} // namespace perch::compiler
