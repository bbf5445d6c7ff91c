#include "daemon/compiler/assume/side_exits.h"

#include "daemon/compiler/nest/passes.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/ProfDataUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned longest_tail = 500; // Instructions. Each exit gets a copy.
constexpr unsigned least_odds = 50;    // Against an exit, for it to count as unlikely.
constexpr unsigned deepest_status = 4; // Instructions between a status and the branch on it.

/// Empty if there is too much.
template <typename Block>
std::vector<Block*> reachable_from(Block* first) {
  SmallSetVector<Block*, 8> blocks;
  blocks.insert(first);
  std::size_t instructions = 0;
  for (unsigned i = 0; i < blocks.size(); ++i) {
    instructions += blocks[i]->size();
    if (instructions > longest_tail)
      return {};
    blocks.insert_range(successors(blocks[i]));
  }
  return {blocks.begin(), blocks.end()};
}

bool returns(const BasicBlock* block) {
  return isa<ReturnInst>(block->getTerminator());
}

bool is_unlikely(const BranchInst& branch, unsigned side) {
  std::uint64_t weights[2] = {};
  return extractBranchWeights(branch, weights[0], weights[1]) &&
         weights[1 - side] > least_odds * weights[side];
}

std::optional<SideExit> side_exit_from(BasicBlock& block, BasicBlock* target, const LoopInfo& loops) {
  auto* branch = dyn_cast<BranchInst>(block.getTerminator());
  if (!branch)
    return std::nullopt;
  SideExit exit{branch, branch->getSuccessor(0) == target ? 0U : 1U, reachable_from(target)};
  if (exit.tail.empty() || any_of(exit.tail, [&](BasicBlock* part) { return loops.getLoopFor(part); }) ||
      (any_of(exit.tail, returns) && !is_unlikely(*branch, exit.side)))
    return std::nullopt;
  return exit;
}

/// Where a counted loop goes when it is done. Null if it tests its counter neither first nor last.
const BasicBlock* own_exit(const Loop& loop) {
  for (const BasicBlock* block : {loop.getLoopLatch(), loop.getHeader()})
    if (block)
      for (const BasicBlock* next : successors(block))
        if (!loop.contains(next))
          return next;
  return nullptr;
}

bool follows_constants(const Value* value, const BasicBlock* block, unsigned depth = 0) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent() != block || depth > deepest_status)
    return false;
  if (const auto* phi = dyn_cast<PHINode>(instruction))
    return count_if(phi->incoming_values(), IsaPred<ConstantInt>) > 1;
  return any_of(instruction->operands(),
                [&](const Value* part) { return follows_constants(part, block, depth + 1); });
}

/// As an iterator does: `if (more) item = next(); if (!more) break;`
bool repeats_test(const BranchInst& branch) {
  return !branch.getParent()->phis().empty() &&
         any_of(predecessors(branch.getParent()), [&](const BasicBlock* from) {
           const auto* earlier = dyn_cast<BranchInst>(from->getTerminator());
           return earlier && earlier != &branch && earlier->isConditional() &&
                  earlier->getCondition() == branch.getCondition();
         });
}

} // namespace

std::vector<SideExit> find_side_exits(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  std::vector<SideExit> all;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    SmallVector<Loop::Edge> edges;
    loop->getExitEdges(edges);
    erase_if(edges, [&](const Loop::Edge& edge) { return loops.getLoopFor(edge.first) != loop; });
    std::vector<SideExit> exits;
    for (auto [from, to] : edges)
      if (std::optional<SideExit> exit = side_exit_from(*from, to, loops))
        exits.push_back(std::move(*exit));
    // So it is before a call of exit, and wherever a profile has weighed the loop's own test.
    if (exits.size() == edges.size())
      std::erase_if(
          exits, [own = own_exit(*loop)](const SideExit& exit) { return !own || exit.tail.front() == own; });
    append_range(all, exits);
  }
  return all;
}

bool is_dead_end(const BasicBlock& block) {
  std::vector<const BasicBlock*> tail = reachable_from(&block);
  return !tail.empty() && none_of(tail, [&](const BasicBlock* part) {
    return returns(part) || is_contained(successors(part), &block);
  });
}

void thread_error_statuses(Function& function) {
  bool has_errors = false;
  bool has_statuses = false;
  bool tests_twice = false;
  for (const BasicBlock& block : function) {
    const Instruction* end = block.getTerminator();
    const auto* branch = dyn_cast<BranchInst>(end);
    has_errors |= branch && branch->isConditional() && (is_unlikely(*branch, 0) || is_unlikely(*branch, 1));
    has_statuses |= isa<BranchInst, SwitchInst>(end) && follows_constants(end->getOperand(0), &block);
    tests_twice |= branch && branch->isConditional() && repeats_test(*branch);
  }
  if ((has_errors && has_statuses) || tests_twice)
    run_passes(&function,
               "jump-threading,instsimplify,simplifycfg,jump-threading,adce,simplifycfg,early-cse");
}

} // namespace perch::compiler
