// The ranking is a weak topological order (Bourdoncle, 1993): strongly connected components in topological
// order, each listed as its head followed by the same order of the rest.
#include "tests/sim/ptx/flow.h"

#include <algorithm>

namespace perch::sim {
namespace {

struct Block {
  uint32_t start;
  uint32_t end;
  std::vector<uint32_t> successors;
  std::vector<uint32_t> predecessors;
};

std::vector<uint32_t> jump_targets(const Function& function, const Instruction& instruction) {
  if (instruction.flow == Flow::branch)
    return {instruction.target};
  if (instruction.flow == Flow::indexed_branch)
    return function.branch_tables[instruction.target];
  return {};
}

bool ends_block(const Instruction& instruction) {
  return instruction.flow == Flow::branch || instruction.flow == Flow::indexed_branch ||
         instruction.flow == Flow::leave || instruction.flow == Flow::exit;
}

std::vector<Block> find_blocks(Function& function) {
  auto& code = function.code;
  for (size_t i = 0; i < code.size(); ++i) {
    code[i].starts_block |= i == 0 || ends_block(code[i - 1]);
    for (const uint32_t target : jump_targets(function, code[i]))
      code[target].starts_block = true;
  }

  std::vector<Block> blocks;
  std::vector<uint32_t> block_of(code.size());
  for (uint32_t i = 0; i < code.size(); ++i) {
    if (code[i].starts_block)
      blocks.push_back({i});
    blocks.back().end = i + 1;
    block_of[i] = blocks.size() - 1;
  }
  for (uint32_t from = 0; from < blocks.size(); ++from) {
    const Instruction& last = code[blocks[from].end - 1];
    std::vector<uint32_t> targets = jump_targets(function, last);
    if (last.is_guarded || !ends_block(last))
      targets.push_back(blocks[from].end);
    for (const uint32_t target : targets) {
      blocks[from].successors.push_back(block_of[target]);
      blocks[block_of[target]].predecessors.push_back(from);
    }
  }
  return blocks;
}

/// Appends, in postorder, the blocks that `root` reaches through `open` ones, and closes them.
void search(const std::vector<Block>& blocks, std::vector<uint32_t> Block::* edges, uint32_t root,
            std::vector<bool>& open, std::vector<uint32_t>& postorder) {
  if (!open[root])
    return;
  open[root] = false;
  std::vector<std::pair<uint32_t, size_t>> stack{{root, 0}};
  while (!stack.empty()) {
    auto& [block, edge] = stack.back();
    if (edge == (blocks[block].*edges).size()) {
      postorder.push_back(block);
      stack.pop_back();
    } else if (const uint32_t next = (blocks[block].*edges)[edge++]; open[next]) {
      open[next] = false;
      stack.emplace_back(next, 0);
    }
  }
}

/// Orders `head` and then the `open` blocks that it reaches, finding components as Kosaraju does.
void order_from(const std::vector<Block>& blocks, uint32_t head, std::vector<bool> open,
                std::vector<uint32_t>& order) {
  std::vector<uint32_t> reached;
  open[head] = true;
  search(blocks, &Block::successors, head, open, reached);
  reached.pop_back();
  order.push_back(head);

  open.assign(blocks.size(), false);
  for (const uint32_t block : reached)
    open[block] = true;
  std::ranges::reverse(reached);
  for (const uint32_t root : reached) {
    std::vector<uint32_t> component;
    search(blocks, &Block::predecessors, root, open, component);
    if (component.size() == 1) {
      order.push_back(root);
    } else if (!component.empty()) {
      std::vector<bool> inside(blocks.size());
      for (const uint32_t block : component)
        inside[block] = true;
      order_from(blocks, root, std::move(inside), order);
    }
  }
}

} // namespace

void rank_instructions(Function& function) {
  const std::vector<Block> blocks = find_blocks(function);
  std::vector<uint32_t> order;
  order_from(blocks, 0, std::vector<bool>(blocks.size(), true), order);
  uint32_t rank = 0;
  for (const uint32_t block : order)
    for (uint32_t i = blocks[block].start; i < blocks[block].end; ++i)
      function.code[i].rank = rank++;
}

} // namespace perch::sim
