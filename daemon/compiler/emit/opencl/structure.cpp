// Nests a kernel's blocks as its dominator tree does. A block that only one branch leads to goes inside that
// branch. One where paths meet follows its dominator, and a loop's exit follows the loop. An edge then needs
// nothing if its target comes next, and otherwise is `continue`, `break` or, failing those, `goto`.
//
// So a barrier lies inside just the loops and tests that the emitter put around it, which are the same for a
// whole work-group, and no work-item returns early.

#include "daemon/compiler/emit/opencl/lower.h"
#include "daemon/compiler/emit/opencl/values.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

using Kind = Node::Kind;
using Blocks = SmallVector<const BasicBlock*, 2>;

/// Where control goes without a `goto`. Null is the kernel's end.
struct Ways {
  const BasicBlock* next = nullptr;
  const BasicBlock* header = nullptr; // Of the innermost loop statement.
  const BasicBlock* after_loop = nullptr;
};

class Structurer {
public:
  Structurer(Function& kernel, const Names& names)
      : kernel_(kernel), dominators_(kernel), loops_(dominators_), values_(kernel, dominators_, names) {}

  std::string run() {
    for (const BasicBlock* block : ReversePostOrderTraversal<const Function*>(&kernel_))
      place(*block);
    Nodes nodes;
    add_from(kernel_.getEntryBlock(), {}, nodes);
    nodes.push_back({Kind::label, label_of(nullptr)});
    tidy(nodes);
    close_barriers(nodes);
    return text_of(nodes, values_.variables());
  }

private:
  /// A short way out from the middle of a loop reads best inside it, with its `break`.
  bool is_side_exit(const BasicBlock& block, const BasicBlock& from, const Loop& loop) const {
    return &from != loop.getHeader() && !loop.getUniqueExitBlock() && block.getSingleSuccessor() &&
           dominators_[&block]->isLeaf();
  }

  void place(const BasicBlock& block) {
    unsigned entries = 0;
    for (const BasicBlock* from : predecessors(&block))
      if (!dominators_.dominates(&block, from)) {
        if (!numbers_.contains(from))
          cannot_express("has a loop with two entries");
        ++entries;
      }
    numbers_.try_emplace(&block, numbers_.size());
    if (entries == 0)
      return;
    const BasicBlock* dominator = dominators_[&block]->getIDom()->getBlock();
    const Loop* left = nullptr;
    for (const Loop* loop = loops_[dominator]; loop && !loop->contains(&block); loop = loop->getParentLoop())
      left = loop;
    if (left && (entries > 1 || !is_side_exit(block, *dominator, *left)))
      after_loop_[left->getHeader()].push_back(&block);
    else if (entries > 1 || dominator->getSingleSuccessor())
      after_block_[dominator].push_back(&block);
    else
      within_branch_.insert(&block);
  }

  std::string label_of(const BasicBlock* block) const {
    return block ? "block" + std::to_string(numbers_.at(block)) : "end";
  }

  void go(const BasicBlock* from, const BasicBlock* to, Ways ways, Nodes& out) {
    if (within_branch_.contains(to) && !dominators_.dominates(to, from))
      add_from(*to, ways, out);
    else if (to == ways.next)
      return;
    else if (ways.header && (to == ways.header || to == ways.after_loop))
      out.push_back({to == ways.header ? Kind::repeat : Kind::leave});
    else
      out.push_back({Kind::jump, label_of(to)});
  }

  void add_block(const BasicBlock& block, Ways ways, Nodes& out) {
    values_.add_block(block, out);
    const Instruction* end = block.getTerminator();
    if (isa<ReturnInst, UnreachableInst>(end))
      return go(&block, nullptr, ways, out);
    const auto* branch = dyn_cast<BranchInst>(end);
    if (!branch)
      cannot_express(Twine("uses the instruction ") + end->getOpcodeName());
    if (branch->isUnconditional()) {
      append_range(out, values_.edge(block, *branch->getSuccessor(0)));
      return go(&block, branch->getSuccessor(0), ways, out);
    }
    Node node{.kind = Kind::branch,
              .term = values_.use(branch->getCondition()),
              .body = values_.edge(block, *branch->getSuccessor(0)),
              .otherwise = values_.edge(block, *branch->getSuccessor(1))};
    go(&block, branch->getSuccessor(0), ways, node.body);
    go(&block, branch->getSuccessor(1), ways, node.otherwise);
    out.push_back(std::move(node));
  }

  /// Adds the block and those that follow it. If `entered`, the statement of the loop that it heads is open.
  void add_from(const BasicBlock& first, Ways ways, Nodes& out, bool entered = false) {
    for (Blocks stack{&first}; !stack.empty(); entered = false) {
      const BasicBlock* block = stack.pop_back_val();
      const bool opens_loop = !entered && loops_.isLoopHeader(block);
      append_range(stack, reverse((opens_loop ? after_loop_ : after_block_)[block]));
      const BasicBlock* next = stack.empty() ? ways.next : stack.back();
      if (!entered)
        out.push_back({Kind::label, label_of(block)});
      if (opens_loop) {
        Node loop{Kind::loop, values_.counter_of(*block)};
        add_from(*block, {block, block, next}, loop.body, true);
        out.push_back(std::move(loop));
      } else {
        add_block(*block, {next, ways.header, ways.after_loop}, out);
      }
    }
  }

  Function& kernel_;
  DominatorTree dominators_;
  LoopInfo loops_;
  Values values_;
  DenseMap<const BasicBlock*, unsigned> numbers_; // In reverse post-order, as are the lists below.
  DenseMap<const BasicBlock*, Blocks> after_block_;
  DenseMap<const BasicBlock*, Blocks> after_loop_; // By its header.
  SmallPtrSet<const BasicBlock*, 16> within_branch_;
};

} // namespace

std::string body_of(Function& kernel, const Names& names) {
  return Structurer(kernel, names).run();
}

} // namespace perch::compiler::opencl
