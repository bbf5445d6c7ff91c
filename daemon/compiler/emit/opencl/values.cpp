#include "daemon/compiler/emit/opencl/values.h"

#include "daemon/compiler/emit/opencl/builtins.h"
#include "daemon/compiler/emit/opencl/lower.h"
#include "daemon/compiler/emit/opencl/operations.h"

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

bool mentions(const Term& term, StringRef name) {
  bool found = false;
  each_word(term.text, [&](StringRef word) { found |= word == name; });
  return found;
}

Node assignment(const Term& variable, Term value) {
  return {Node::Kind::assignment, variable.text, std::move(value)};
}

bool is_used_once_nearby(const Instruction& instruction) {
  if (!instruction.hasOneUse())
    return false;
  const Use& use = *instruction.use_begin();
  const auto* user = cast<Instruction>(use.getUser());
  const auto* phi = dyn_cast<PHINode>(user);
  return (phi ? phi->getIncomingBlock(use) : user->getParent()) == instruction.getParent();
}

/// Its user needs no variable for it, however long it is.
bool is_whole_operand(const Instruction& instruction) {
  return isa<GetElementPtrInst>(instruction) || isa<PHINode, BranchInst, StoreInst>(instruction.user_back());
}

} // namespace

Values::Values(const Function& kernel, const DominatorTree& dominators, const Names& names)
    : layout_(kernel.getDataLayout()), names_(names), leaders_(coalesce(kernel, dominators)) {}

Term Values::new_variable(CType type, char letter) {
  if (letter == 0)
    letter = type.lanes > 1                    ? 'v'
             : type.kind == CType::Kind::truth ? 'c'
             : type.kind == CType::Kind::real  ? 'x'
                                               : 'n';
  Term variable{letter + std::to_string(numbers_[letter]++), type};
  variables_[variable.text] = type;
  return variable;
}

Term Values::variable_for(const Instruction& value, CType natural) {
  const Instruction* leader = leaders_.lookup(&value);
  const auto [home, is_new] = homes_.try_emplace(leader ? leader : &value);
  if (!is_new)
    return home->second;
  if (const std::string name = place_name(value);
      !name.empty() && variables_.try_emplace(name, natural).second)
    return home->second = {name, natural};
  return home->second =
             new_variable(leader ? type_of(*value.getType()) : natural, is_counter(value) ? 'i' : 0);
}

Term Values::use(Value* value) {
  if (const auto held = held_.find(value); held != held_.end()) {
    Term term = std::move(held->second.term);
    used_memory_ |= held->second.reads_memory;
    held_.erase(held);
    return term;
  }
  if (const auto named = names_.find(value); named != names_.end())
    return {named->second, {CType::Kind::integer, 64, true}};
  if (auto* plain = dyn_cast<Constant>(value))
    return constant(*plain, layout_);
  return variable_for(*cast<Instruction>(value), type_of(*value->getType()));
}

/// Computes now, into variables of their own, the waiting terms that the next statement would change.
void Values::settle(function_ref<bool(const Held&)> endangered, Nodes& out) {
  for (auto& [value, held] : held_)
    if (endangered(held)) {
      const Term variable = new_variable(held.term.type);
      out.push_back(assignment(variable, std::exchange(held, {variable}).term));
    }
}

void Values::add(const Instruction& instruction, Nodes& out) {
  const auto reads_memory = [](const Held& held) { return held.reads_memory; };
  if (is_barrier(instruction)) {
    settle(reads_memory, out);
    out.push_back({Node::Kind::barrier});
    return;
  }
  used_memory_ = isa<LoadInst>(instruction);
  SmallVector<Term, 3> operands;
  for (Value* operand :
       isa<CallInst>(instruction) ? cast<CallInst>(instruction).args() : instruction.operands())
    operands.push_back(use(operand));
  Term term = term_for(instruction, operands);
  if (isa<StoreInst>(instruction)) {
    settle(reads_memory, out);
    out.push_back({.term = std::move(term)});
  } else if (isa<ExtractElementInst>(instruction) && !instruction.getOperand(0)->hasOneUse() &&
             !leaders_.contains(&instruction)) {
    homes_[&instruction] = std::move(term); // A lane of a variable is as good as a variable.
  } else if (is_used_once_nearby(instruction) && place_name(instruction).empty() &&
             (term.text.size() <= longest_operand || is_whole_operand(instruction))) {
    held_.insert({&instruction, {std::move(term), used_memory_}});
  } else {
    const Term variable = variable_for(instruction, term.type);
    if (leaders_.contains(&instruction))
      settle([&](const Held& held) { return mentions(held.term, variable.text); }, out);
    out.push_back(assignment(variable, std::move(term)));
  }
}

void Values::add_block(const BasicBlock& block, Nodes& out) {
  for (const Instruction& instruction : drop_end(block))
    if (!isa<PHINode>(instruction))
      add(instruction, out);
}

Nodes Values::edge(const BasicBlock& from, const BasicBlock& to) {
  // A counter comes last, where `for` can take it over.
  SmallVector<const PHINode*> phis(make_pointer_range(to.phis()));
  if (auto* const counter = find_if(phis, [](const PHINode* phi) { return is_counter(*phi); });
      counter != phis.end())
    std::rotate(counter, counter + 1, phis.end());
  Nodes waiting;
  for (const PHINode* phi : phis) {
    const Term variable = variable_for(*phi, type_of(*phi->getType()));
    if (Term value = use(phi->getIncomingValueForBlock(&from)); value.text != variable.text)
      waiting.push_back(assignment(variable, std::move(value)));
  }

  Nodes ordered;
  const auto is_read = [&](const Node& copy) {
    return any_of(waiting,
                  [&](const Node& other) { return &other != &copy && mentions(other.term, copy.name); });
  };
  while (!waiting.empty()) {
    if (const auto next = find_if_not(waiting, is_read); next != waiting.end()) {
      ordered.push_back(std::move(*next));
      waiting.erase(next);
      continue;
    }
    for (Node& copy : waiting) {
      const Term saved = new_variable(copy.term.type);
      ordered.push_back(assignment(saved, std::exchange(copy.term, saved)));
    }
  }
  return ordered;
}

std::string Values::counter_of(const BasicBlock& header) {
  for (const PHINode& phi : header.phis())
    if (is_counter(phi))
      return variable_for(phi, type_of(*phi.getType())).text;
  return {};
}

} // namespace perch::compiler::opencl
