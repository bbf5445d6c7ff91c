#include "daemon/compiler/detect/detect.h"

#include "daemon/compiler/detect/barriers.h"
#include "daemon/compiler/detect/links.h"
#include "daemon/compiler/detect/obstacles.h"
#include "daemon/compiler/detect/reasons.h"
#include "daemon/compiler/detect/suspects.h"
#include "daemon/compiler/nest/loop_analyses.h"
#include "daemon/compiler/read/llvm_option.h"

#include <llvm/Analysis/DominanceFrontier.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <polly/ScopBuilder.h>
#include <polly/ScopDetection.h>

using namespace llvm;

namespace perch::compiler {
namespace {

void configure_polly() {
  polly::PollyProcessUnprofitable = true;
  polly::PollyTrackFailures = true;
  // The runtime checks every written array against every other one, so Polly need not reason about aliases.
  polly::PollyUseRuntimeAliasChecks = false;
  set_llvm_option("polly-ignore-aliasing", "true");
  // Polly would otherwise bet that a conditional call never runs, and lose the nests around it when it does.
  set_llvm_option("polly-allow-error-blocks", "false");
  // Lifting models the subscripts that have run-time sizes in them.
  set_llvm_option("polly-allow-nonaffine", "true");
  set_llvm_option("polly-analyze-read-only-scalars", "false");
  set_llvm_option("polly-detect-reductions", "false");
  set_llvm_option("polly-on-isl-error-abort", "false");
}

/// With this, Polly accepts a bound that is the difference of two pointers, as in a std::vector.
struct NothingAliases : AAResultBase {
  static AliasResult alias(const MemoryLocation&, const MemoryLocation&, AAQueryInfo&, const Instruction*) {
    return AliasResult::NoAlias;
  }
};

bool may_wrap_from_zero(const SCEVAddRecExpr& counter) {
  return counter.isAffine() && counter.getStart()->isZero() && isa<SCEVConstant>(counter.getOperand(1)) &&
         !counter.hasNoSignedWrap();
}

} // namespace

// The links come first, because they change the function that the rest describe.
struct Detector::Analyses : Links, LoopAnalyses {
  explicit Analyses(Function& function)
      : Links(function), LoopAnalyses(function), post_dominators(function), aliases(library),
        remarks(&function), detection(dominators, evolution, loops, regions, aliases, remarks) {
    aliases.addAAResult(nothing_aliases);
    frontier.analyze(dominators);
    regions.recalculate(function, &dominators, &post_dominators, &frontier);
    polly::PollyInvariantLoadHoisting = true;
    detection.detect(function);
  }

  Region* region_around(const BasicBlock* header) const {
    for (const Region* region : detection)
      if (region->contains(loops.getLoopFor(header)))
        return const_cast<Region*>(region);
    return nullptr;
  }

  /// Polly asks only for the sizes that its own delinearisation finds, and for no pointer behind a link.
  void require_address_loads(Region& region) {
    polly::InvariantLoadsSetTy& required = detection.getDetectionContext(&region)->RequiredILS;
    for (LoadInst* load : loads_behind_addresses(region))
      if (polly::isHoistableLoad(load, region, loops, evolution, dominators, required))
        required.insert(load);
  }

  Candidate candidate(Region* region) {
    Candidate found{region};
    copy_if(loops.getLoopsInPreorder(), std::back_inserter(found.loops),
            [&](const Loop* loop) { return region->contains(loop); });
    for (BasicBlock* block : found.region->blocks())
      for (Instruction& instruction : *block)
        if (evolution.isSCEVable(instruction.getType()))
          SCEVExprContains(evolution.getSCEV(&instruction), [&](const SCEV* part) {
            if (const auto* counter = dyn_cast<SCEVAddRecExpr>(part);
                counter && may_wrap_from_zero(*counter) && region->contains(counter->getLoop()) &&
                !is_contained(found.unproven, counter))
              found.unproven.push_back(counter);
            return false;
          });
    return found;
  }

  PostDominatorTree post_dominators;
  DominanceFrontier frontier;
  llvm::RegionInfo regions;
  NothingAliases nothing_aliases;
  AAResults aliases;
  OptimizationRemarkEmitter remarks;
  polly::ScopDetection detection;
  std::unique_ptr<polly::Scop> scop;
};

Detector::Detector(Function& function, Remarks& remarks)
    : function_(function), remarks_(remarks), obstacle_(obstacle_in(function)), copies_(function),
      speculation_(function), outlining_(function, speculation_) {
  [[maybe_unused]] static const bool configured = (configure_polly(), true);
  finished_.insert_range(copies_.headers());
  // A region cannot start in the entry block.
  BasicBlock& entry = function.getEntryBlock();
  SplitBlock(&entry, entry.getTerminator());
  if (!obstacle_) {
    outlining_.outline();
    bar_scatters(function);
    free_guards(function);
    predication_.emplace(function);
  }
  refresh();
}

Detector::~Detector() {
  analyses_.reset();
  remove_barriers(*function_.getParent());
}

// A loop that is in a candidate gets a better remark later.
void Detector::remark_on_new_loops() {
  for (const Loop* loop : analyses_->loops.getLoopsInPreorder()) {
    const std::optional<LoopTag> tag = tag_of(*loop);
    if (tag && !finished_.contains(loop->getHeader()) && remarked_.insert(loop->getHeader()).second) {
      const Decline why =
          obstacle_ ? *obstacle_ : obstacle_in(*loop, analyses_->detection, analyses_->evolution);
      for (Route route : {Route::gpu, Route::cpu})
        remarks_.declined(*tag, function_, route, why);
    }
    if (obstacle_)
      finished_.insert(loop->getHeader());
  }
}

bool Detector::restore_idle_pieces() {
  std::vector<const BasicBlock*> idle = outlining_.anchors();
  erase_if(idle, [&](const BasicBlock* anchor) {
    return !finished_.contains(anchor) && analyses_->region_around(anchor);
  });
  if (idle.empty())
    return false;
  analyses_.reset();
  finished_.insert_range(outlining_.restore(idle));
  outlining_.outline();
  return stale_ = true;
}

bool Detector::isolate_suspects(const Candidate& candidate, bool declined) {
  std::vector<const Loop*> suspects = find_suspects(candidate, analyses_->evolution, declined);
  erase_if(suspects, [&](const Loop* loop) { return !isolated_.insert(loop->getHeader()).second; });
  if (suspects.empty())
    return false;
  isolate(suspects);
  free_guards(function_);
  return stale_ = true;
}

void Detector::refresh() {
  stale_ = false;
  analyses_.reset();
  analyses_ = std::make_unique<Analyses>(function_);
}

std::optional<Candidate> Detector::candidate_around(const BasicBlock* header) {
  while (Region* region = analyses_->region_around(header)) {
    const Scope scope{*region, analyses_->loops, analyses_->evolution, analyses_->dominators};
    if (!speculation_.narrow(scope)) {
      Candidate candidate = analyses_->candidate(region);
      candidate.pieces =
          outlining_.pieces_in([&](const BasicBlock* block) { return region->contains(block); });
      candidate.conditions = speculation_.conditions_in(scope);
      return candidate;
    }
    refresh();
  }
  return std::nullopt;
}

std::optional<Candidate> Detector::next() {
  while (true) {
    if (speculation_.widen() || stale_)
      refresh();
    remark_on_new_loops();
    if (restore_idle_pieces())
      continue;
    const auto loops = analyses_->loops.getLoopsInPreorder();
    const auto* loop = find_if(loops, [&](const Loop* each) {
      return !finished_.contains(each->getHeader()) && analyses_->region_around(each->getHeader());
    });
    if (loop == loops.end())
      return std::nullopt;
    const BasicBlock* header = (*loop)->getHeader();
    std::optional<Candidate> candidate = candidate_around(header);
    if (!candidate)
      finished_.insert(header);
    else if (!isolate_suspects(*candidate, /*declined=*/false))
      return candidate;
  }
}

polly::Scop& Detector::model(const Candidate& candidate) {
  Analyses& a = *analyses_;
  // Growing regions loses some of what detection learned about them. Verifying one gathers it again.
  polly::PollyInvariantLoadHoisting = true;
  if (!a.detection.isMaxRegionInScop(*candidate.region, /*Verify=*/true))
    throw Decline("control flow", "the loop's control flow is not that of a counted loop");
  for (LoadInst* load : candidate.conditions.loads)
    a.detection.getDetectionContext(candidate.region)->RequiredILS.insert(load);
  a.require_address_loads(*candidate.region);
  // Hoisting adds assumptions, so it is on only where a bound or an address needs it.
  polly::PollyInvariantLoadHoisting = !a.detection.getDetectionContext(candidate.region)->RequiredILS.empty();
  // Detection delinearises so that it finds the loads of sizes. The model must stay flat.
  SaveAndRestore flat(polly::PollyDelinearize, false);
  a.scop = polly::ScopBuilder(candidate.region, a.assumptions, a.aliases, function_.getDataLayout(),
                              a.dominators, a.loops, a.detection, a.evolution, a.remarks)
               .getScop();
  if (!a.scop)
    throw Decline("model",
                  "the nest's subscripts may wrap or leave their rows, or its conditions are too complex",
                  "use signed or 64-bit counters, and one shape for each array");
  return *a.scop;
}

void Detector::finish(const Candidate& candidate, bool spliced) {
  for (const Loop* loop : candidate.loops)
    finished_.insert(loop->getHeader());
  if (spliced)
    outlining_.cover(candidate.pieces);
  stale_ = spliced;
}

// First the likely culprits are tried apart from the rest, and then each outermost loop without its
// neighbours. If it fails alone, the loops inside it are.
void Detector::split(const Candidate& candidate, bool spliced) {
  stale_ = true;
  if (spliced)
    outlining_.cover(candidate.pieces);
  if (isolate_suspects(candidate, /*declined=*/true))
    return;
  std::vector<const Loop*> outermost;
  for (const Loop* loop : candidate.loops) {
    if (is_contained(candidate.loops, loop->getParentLoop()))
      continue;
    if (isolated_.insert(loop->getHeader()).second) {
      outermost.push_back(loop);
    } else {
      finished_.insert(loop->getHeader());
      bar_loop(*loop->getHeader());
    }
  }
  isolate(outermost);
}

} // namespace perch::compiler
