// Stage 3: Polly finds the parts of a function whose control flow and subscripts are affine.
#pragma once

#include "daemon/compiler/assume/speculation.h"
#include "daemon/compiler/detect/copies.h"
#include "daemon/compiler/detect/outlining.h"
#include "daemon/compiler/detect/predication.h"
#include "daemon/compiler/remarks.h"

#include <llvm/ADT/SmallPtrSet.h>

#include <memory>
#include <vector>

namespace llvm {
class BasicBlock;
class Region;
class SCEVAddRecExpr;
} // namespace llvm

namespace polly {
class Scop;
} // namespace polly

namespace perch::compiler {

/// Valid until the detector's next step.
struct Candidate {
  llvm::Region* region = nullptr;
  std::vector<llvm::Loop*> loops; // All that it holds, in preorder.

  /// The recurrences {0, +, step} that may wrap. Polly models {start, +, step} through that same object, and
  /// gives it the other's no-wrap flag, so these are noted before it runs.
  std::vector<const llvm::SCEVAddRecExpr*> unproven;

  Conditions conditions; // What the model takes for granted.
  std::vector<const Piece*> pieces;
};

/// Hands out one function's candidates, one at a time, because each may change the function.
class Detector {
public:
  /// Remarks on the loops that are in no candidate.
  Detector(llvm::Function& function, Remarks& remarks);
  ~Detector();

  std::optional<Candidate> next();

  /// Polly's model of a candidate. It lives until the next step.
  polly::Scop& model(const Candidate& candidate);

  /// One of these two ends each candidate. After `split`, its parts come up as candidates of their own, even
  /// if a region was spliced in ahead of it.
  void finish(const Candidate& candidate, bool spliced);
  void split(const Candidate& candidate, bool spliced);

private:
  struct Analyses;
  void refresh();
  std::optional<Candidate> candidate_around(const llvm::BasicBlock* header);
  void remark_on_new_loops();
  bool restore_idle_pieces();
  bool isolate_suspects(const Candidate& candidate, bool declined);

  llvm::Function& function_;
  Remarks& remarks_;
  std::optional<Decline> obstacle_; // To the whole function.
  CopyLoops copies_;
  Speculation speculation_;
  Outlining outlining_;
  std::optional<Predication> predication_;
  std::unique_ptr<Analyses> analyses_;
  bool stale_ = false;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> finished_; // Loop headers.
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> isolated_; // Likewise.
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> remarked_; // Likewise.
};

} // namespace perch::compiler
