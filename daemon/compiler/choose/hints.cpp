#include "daemon/compiler/choose/hints.h"

#include "proto/choice_text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr StringLiteral own_prefix = "perch.";
constexpr StringLiteral parallel_name = "llvm.loop.parallel_accesses";
constexpr std::size_t longest_word = 40;

/// A property is a node that starts with its name. A name that stands bare is a slip worth a remark.
StringRef name_of(const Metadata* property) {
  if (const auto* node = dyn_cast_or_null<MDNode>(property))
    property = node->getNumOperands() > 0 ? node->getOperand(0).get() : nullptr;
  const auto* name = dyn_cast_or_null<MDString>(property);
  return name ? name->getString() : "";
}

bool is_word(StringRef text) {
  return !text.empty() && text.size() <= longest_word &&
         all_of(text, [](char c) { return isAlnum(c) || c == '.' || c == '_'; });
}

/// !{!"perch.tile", i32 32, i32 8} gives "32x8".
std::optional<std::string> value_of(const MDNode& property) {
  std::vector<std::string> parts;
  for (const MDOperand& operand : drop_begin(property.operands())) {
    const auto* word = dyn_cast_or_null<MDString>(operand.get());
    const auto* number = mdconst::dyn_extract_or_null<ConstantInt>(operand.get());
    if (word && is_word(word->getString()))
      parts.emplace_back(word->getString());
    else if (number && number->getBitWidth() > 1 && number->getBitWidth() <= 64)
      parts.push_back(std::to_string(number->getSExtValue()));
    else
      return std::nullopt;
  }
  return join(parts, "x");
}

Hint own_hint(StringRef key, const MDNode* property) {
  const std::string name = (own_prefix + key.take_front(longest_word)).str();
  const std::optional<std::string> value = property ? value_of(*property) : std::nullopt;
  if (!is_word(key) || !value)
    return {.text = name, .fault = "it must be a node with its name, and then whole numbers or a word"};
  const std::string text = key.str() + "=" + *value;
  const Result<Choices> choices = parse_choices(text);
  return choices ? Hint{.text = text, .choices = *choices} : Hint{.text = name, .fault = choices.error()};
}

Hint parallel_hint(const MDNode* property) {
  auto is_group = [](const MDOperand& operand) { return isa_and_nonnull<MDNode>(operand.get()); };
  if (property && all_of(drop_begin(property->operands()), is_group))
    return {.text = "parallel_accesses", .parallel = true};
  return {.text = "parallel_accesses", .fault = "it must be a node with its name, and then access groups"};
}

std::vector<Hint> hints_of(const Loop& loop) {
  SmallVector<BasicBlock*> latches;
  loop.getLoopLatches(latches);
  const MDNode* properties = nullptr;
  for (const BasicBlock* latch : latches)
    if (!properties)
      properties = latch->getTerminator()->getMetadata(LLVMContext::MD_loop);
  if (!properties)
    return {};

  std::vector<Hint> hints;
  const bool has_cpu_tile = any_of(
      properties->operands(), [](const MDOperand& operand) { return name_of(operand) == "perch.cpu.tile"; });
  for (const MDOperand& operand : properties->operands()) {
    const auto* property = dyn_cast_or_null<MDNode>(operand.get());
    StringRef name = property == properties ? "" : name_of(operand);
    if (name == parallel_name) {
      hints.push_back(parallel_hint(property));
    } else if (name.consume_front(own_prefix)) {
      hints.push_back(own_hint(name, property));
      // Whoever emits the IR cannot know the device, so a plain tile is for both.
      if (name == "tile" && !has_cpu_tile && hints.back().fault.empty())
        hints.push_back(own_hint("cpu.tile", property));
    }
  }
  return hints;
}

/// Asking for vectors also lets LLVM reorder floating-point sums, where forbidding them is harmless.
bool is_harmless(const Metadata* operand) {
  const auto* property = dyn_cast_or_null<MDNode>(operand);
  if (isa_and_nonnull<DILocation>(property))
    return true;
  const StringRef name = name_of(property);
  if (name.empty() || name == parallel_name || name.starts_with(own_prefix) || name.contains("followup"))
    return false;
  if (name != "llvm.loop.vectorize.enable" && name != "llvm.loop.vectorize.width")
    return true;
  const auto* value = property->getNumOperands() == 2
                          ? mdconst::dyn_extract_or_null<ConstantInt>(property->getOperand(1))
                          : nullptr;
  return value && (name.ends_with("enable") ? value->isZero() : value->isOne());
}

MDNode* harmless_part(MDNode& properties) {
  SmallVector<Metadata*> kept{nullptr}; // A loop's node starts with itself.
  for (const MDOperand& operand : properties.operands())
    if (operand.get() != &properties && is_harmless(operand))
      kept.push_back(operand);
  MDNode* part = MDNode::getDistinct(properties.getContext(), kept);
  part->replaceOperandWith(0, part);
  return part;
}

void drop_claims(Function& function) {
  DenseMap<MDNode*, MDNode*> replacements; // The latches of one loop must share a node.
  for (Instruction& instruction : instructions(function)) {
    instruction.setMetadata(LLVMContext::MD_access_group, nullptr);
    instruction.setMetadata(LLVMContext::MD_mem_parallel_loop_access, nullptr);
    if (MDNode* properties = instruction.getMetadata(LLVMContext::MD_loop)) {
      MDNode*& replacement = replacements[properties];
      if (!replacement)
        replacement = harmless_part(*properties);
      instruction.setMetadata(LLVMContext::MD_loop, replacement);
    }
  }
}

} // namespace

Hints take_hints(Module& module) {
  Hints hints;
  for (Function& function : module) {
    if (function.isDeclaration())
      continue;
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    unsigned number = 0;
    for (const Loop* loop : loops.getLoopsInPreorder()) {
      ++number;
      if (std::vector<Hint> own = hints_of(*loop); !own.empty())
        hints[{function.getName().str(), number}] = std::move(own);
    }
    drop_claims(function);
  }
  return hints;
}

} // namespace perch::compiler
