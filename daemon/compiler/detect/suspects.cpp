#include "daemon/compiler/detect/suspects.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/detect/regularity.h"
#include "daemon/compiler/nest/math.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

using namespace llvm;

namespace perch::compiler {
namespace {

bool reads_indirectly(const Piece& piece) {
  return any_of(piece.reads, [](const PieceRead& read) { return !read.sweep || !read.sweep->firm; });
}

bool is_doubtful(Instruction& instruction, const Loop& loop, ScalarEvolution& evolution) {
  if (const auto* call = dyn_cast<CallBase>(&instruction))
    return !is_check(*call) && (is_piece(*call) || !device_call(*call));
  if (auto* store = dyn_cast<StoreInst>(&instruction))
    return !is_affine_address(evolution.getSCEV(store->getPointerOperand()), loop, evolution);
  if (isa<PHINode>(instruction) && instruction.getParent() == loop.getHeader())
    return instruction.getType()->isFloatingPointTy();
  return instruction.getType()->isX86_FP80Ty() || instruction.getType()->isFP128Ty();
}

} // namespace

std::vector<const Loop*> find_suspects(const Candidate& candidate, ScalarEvolution& evolution,
                                       bool declined) {
  std::vector<const Loop*> suspects;
  bool any_other = false;
  for (const Loop* loop : candidate.loops) {
    if (is_contained(candidate.loops, loop->getParentLoop()))
      continue;
    auto is_culprit = [&](const Piece* piece) {
      return loop->contains(piece->call) && reads_indirectly(*piece);
    };
    auto has_doubts = [&](BasicBlock* block) {
      return any_of(*block, [&](Instruction& each) { return is_doubtful(each, *loop, evolution); });
    };
    if (any_of(candidate.pieces, is_culprit) || (declined && any_of(loop->blocks(), has_doubts)))
      suspects.push_back(loop);
    else
      any_other = true;
  }
  return any_other ? suspects : std::vector<const Loop*>();
}

} // namespace perch::compiler
