// Settles each nest's choices. The user overrules the tuner, and the tuner overrules the IR's hints.
#pragma once

#include "daemon/compiler/lift/site.h"
#include "proto/choice_text.h"

namespace perch::compiler {

/// The nest for messages: "gemm (gemm.c:14)", or "gemm, loop 1" without debug information.
std::string title_of(const llvm::Function& function, const Site& site, const Remarks& remarks);

/// Whatever is wrong with the user's own choices is thrown as a Rejection.
class Chooser {
public:
  Chooser(std::string_view choices, Remarks& remarks);

  /// For a nest that was just lifted from `function`.
  Choices choose(const llvm::Function& function, const Site& site, const Choices& tuned = {});

  /// One of these two ends each nest. True means that advice was to blame for `why`: lift the same nest
  /// again, and `choose` will leave that advice out.
  bool should_retry(const Decline& why);
  void succeeded();

  /// Once all nests are done.
  void check_aims() const;

private:
  /// What went into the choices of the nest at hand.
  struct Attempt {
    std::string title;
    Choices user;
    Choices tuned;
    bool without_tuned = false;
  };

  Remarks& remarks_;
  std::vector<AimedChoices> sets_;
  std::vector<bool> matched_; // Parallels `sets_`.
  Attempt attempt_;
};

} // namespace perch::compiler
