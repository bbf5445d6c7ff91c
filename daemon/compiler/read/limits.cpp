#include "daemon/compiler/read/limits.h"

#include "support/text.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace perch {
namespace {

/// Of a type or a constant. Both stop growing soon after they pass their limits.
struct Extent {
  unsigned depth = 0;
  std::uint64_t parts = 1;

  void include(Extent part) {
    depth = std::max(depth, part.depth + 1);
    parts = std::min(parts + part.parts, most_parts + 1);
  }
};

/// Finds the deepest and the largest of what it is shown. Both share their parts, so each is measured once.
class Ruler {
public:
  Extent measure(const Type* type, unsigned level = 0) {
    return measure_parts(type, type->subtypes(), level, types);
  }

  Extent measure(const Value* value, unsigned level = 0) {
    measure(value->getType());
    if (const auto* address = dyn_cast<GEPOperator>(value))
      measure(address->getSourceElementType());
    if (!isa<ConstantExpr, ConstantAggregate, ConstantPtrAuth>(value))
      return {};
    return measure_parts(value, cast<Constant>(value)->operand_values(), level, constants);
  }

  Extent types;
  Extent constants;

private:
  Extent measure_parts(const void* whole, const auto& parts, unsigned level, Extent& largest) {
    if (parts.empty() || level > deepest_nesting)
      return {};
    if (const auto known = known_.find(whole); known != known_.end())
      return known->second;
    Extent extent;
    for (const auto* part : parts)
      extent.include(measure(part, level + 1));
    largest = {std::max(largest.depth, extent.depth), std::max(largest.parts, extent.parts)};
    return known_[whole] = extent;
  }

  DenseMap<const void*, Extent> known_;
};

Result<> check_extent(const std::string& noun, Extent extent) {
  if (extent.depth > deepest_nesting)
    return failure("a " + noun + " nests more than " + std::to_string(deepest_nesting) + " deep");
  if (extent.parts > most_parts)
    return failure("a " + noun + " has more than " + std::to_string(most_parts) + " parts");
  return {};
}

Result<> check_types_and_constants(const Module& module) {
  Ruler ruler;
  for (const GlobalValue& global : module.global_values()) {
    ruler.measure(global.getValueType());
    for (const Value* operand : global.operand_values())
      if (operand)
        ruler.measure(operand);
  }
  for (const Function& function : module)
    for (const Instruction& instruction : instructions(function)) {
      ruler.measure(&instruction);
      if (const auto* slot = dyn_cast<AllocaInst>(&instruction))
        ruler.measure(slot->getAllocatedType());
      for (const Value* operand : instruction.operand_values())
        if (isa<Constant>(operand))
          ruler.measure(operand);
    }
  return check_extent("type", ruler.types).and_then([&] {
    return check_extent("constant", ruler.constants);
  });
}

/// LoopInfo lists each block in every loop around it, which takes gigabytes for a nest of a megabyte. This
/// finds the same loops, innermost first, and merges each into its header.
unsigned depth_of_loops(const Function& function) {
  if (function.size() < 2)
    return 0;
  const DominatorTree dominators(const_cast<Function&>(function));
  dominators.updateDFSNumbers();
  DenseMap<const BasicBlock*, const BasicBlock*> merged_into;
  DenseMap<const BasicBlock*, unsigned> depths; // Of the loop that a block heads, with those inside it.
  const auto outermost = [&](const BasicBlock* block) {
    const BasicBlock* header = block;
    while (const BasicBlock* outer = merged_into.lookup(header))
      header = outer;
    while (block != header)
      block = std::exchange(merged_into[block], header);
    return header;
  };

  unsigned deepest = 0;
  for (const DomTreeNode* node : post_order(dominators.getRootNode())) {
    const BasicBlock* header = node->getBlock();
    SmallVector<const BasicBlock*> pending;
    const auto add_predecessors = [&](const BasicBlock* block) {
      for (const BasicBlock* earlier : predecessors(block))
        if (dominators.isReachableFromEntry(earlier) && dominators.dominates(header, earlier))
          pending.push_back(earlier);
    };
    add_predecessors(header);
    unsigned depth = pending.empty() ? 0 : 1;
    while (!pending.empty())
      if (const BasicBlock* block = outermost(pending.pop_back_val()); block != header) {
        depth = std::max(depth, depths.lookup(block) + 1);
        merged_into[block] = header;
        add_predecessors(block);
      }
    depths[header] = depth;
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

std::string describe_depth(unsigned depth, unsigned limit) {
  return "nests loops " + std::to_string(depth) + " deep, and the limit is " + std::to_string(limit);
}

/// Stops counting past most_scalars.
std::uint64_t scalars_in(const Type* type) {
  if (const auto* vector = dyn_cast<FixedVectorType>(type))
    return vector->getNumElements();
  if (const auto* array = dyn_cast<ArrayType>(type))
    return std::min(array->getNumElements(), most_scalars + 1) *
           std::min(scalars_in(array->getElementType()), most_scalars + 1);
  std::uint64_t count = 0;
  for (const Type* field : type->subtypes())
    if (count <= most_scalars)
      count += scalars_in(field);
  return std::max<std::uint64_t>(count, 1);
}

Result<> check_value(const Type* type) {
  if (type->getScalarSizeInBits() > widest_integer)
    return failure("has an integer of more than " + std::to_string(widest_integer) +
                   " bits, which is the limit");
  if (scalars_in(type) > most_scalars)
    return failure("has a value of more than " + std::to_string(most_scalars) +
                   " elements, which is the limit");
  return {};
}

} // namespace

std::size_t find_excess_bracket(std::string_view text) {
  unsigned depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == ';') {
      at = c == '"' ? text.find('"', at + 1) : text.find_first_of("\r\n", at);
      if (at == std::string_view::npos)
        break;
    } else if (c == ')' || c == ']' || c == '}') {
      depth -= depth > 0 ? 1 : 0;
    } else if ((c == '(' || c == '[' || c == '{') && ++depth > deepest_nesting) {
      return at;
    }
  }
  return std::string_view::npos;
}

Result<> check_limits(Module& module) {
  if (const Result<> within = check_types_and_constants(module); !within)
    return failure(std::string(past_a_limit) + within.error());
  for (const Function& function : module)
    if (const unsigned depth = function.size() > deepest_loops_read ? depth_of_loops(function) : 0;
        depth > deepest_loops_read)
      return failure(std::string(past_a_limit) + "the function " +
                     one_line(function.getName().take_front(200)) + " " +
                     describe_depth(depth, deepest_loops_read));
  return {};
}

Result<> check_limits(const Function& function) {
  if (const unsigned depth = function.size() > deepest_loops ? depth_of_loops(function) : 0;
      depth > deepest_loops)
    return failure(describe_depth(depth, deepest_loops));
  SmallPtrSet<const Type*, 16> seen;
  for (const Instruction& instruction : instructions(function)) {
    seen.insert(instruction.getType());
    for (const Value* operand : instruction.operand_values())
      seen.insert(operand->getType());
  }
  // The set's order is that of addresses, and a remark must not depend on it.
  Result<> outcome;
  for (const Type* type : seen)
    if (Result<> within = check_value(type); !within && (outcome || within.error() < outcome.error()))
      outcome = std::move(within);
  return outcome;
}

} // namespace perch
