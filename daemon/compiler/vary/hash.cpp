#include "daemon/compiler/vary/hash.h"

#include "daemon/compiler/nest/helpers.h"
#include "daemon/compiler/nest/passes.h"
#include "support/hash.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// A struct goes by its fields, since its name is the user's.
std::string shape_of(const Type& type) {
  std::string shape;
  if (!type.isAggregateType())
    raw_string_ostream(shape) << type;
  for (const Type* part : type.subtypes())
    shape += "{" + shape_of(*part) + "}";
  return shape;
}

/// The instructions, with values by number. LLVM's own printer would bring in names and attributes.
std::string outline_of(const Function& function) {
  DenseMap<const Value*, unsigned> numbers;
  for (const Argument& argument : function.args())
    numbers.try_emplace(&argument, numbers.size());
  for (const BasicBlock& block : function) {
    numbers.try_emplace(&block, numbers.size());
    for (const Instruction& instruction : block)
      numbers.try_emplace(&instruction, numbers.size());
  }
  std::string outline;
  raw_string_ostream out(outline);
  for (const BasicBlock& block : function)
    for (const Instruction& instruction : block) {
      out << instruction.getOpcodeName() << ' ' << shape_of(*instruction.getType());
      if (const auto* comparison = dyn_cast<CmpInst>(&instruction))
        out << ' ' << CmpInst::getPredicateName(comparison->getPredicate());
      if (isa<FPMathOperator>(instruction))
        out << instruction.getFastMathFlags();
      for (const Value* operand : instruction.operand_values()) {
        if (const auto found = numbers.find(operand); found != numbers.end())
          out << " %" << found->second;
        else
          operand->printAsOperand(out << ' ', /*PrintType=*/false);
      }
      out << '\n';
    }
  return outline;
}

void add_statement(FieldHasher& hasher, const Statement& statement) {
  hasher.add("domain", text(statement.domain))
      .add("loops", fmt::format("{}", statement.loops))
      .add("code", outline_of(*statement.function));
  for (const Instruction& instruction : instructions(*statement.function))
    if (const Function* helper = helper_of(instruction))
      hasher.add("helper", outline_of(*helper));
  for (const Operand& operand : statement.operands)
    hasher.add("operand", fmt::format("{} {}", static_cast<int>(operand.kind), operand.index));
  for (const Access& access : statement.accesses) {
    hasher.add("access",
               fmt::format("{} {} {} {}", access.array, access.writes, access.certain, access.width));
    for (const isl::pw_aff& subscript : access.subscripts)
      hasher.add("subscript", text(subscript));
  }
}

} // namespace

std::string nest_hash(const Nest& nest) {
  FieldHasher hasher;
  for (const Array& array : nest.arrays) {
    hasher.add("array", fmt::format("{} {} {} {}", static_cast<int>(array.role), array.element_size,
                                    array.rank, array.live_out));
    for (const isl::pw_aff& row : array.rows)
      hasher.add("row", text(row));
  }
  for (const Statement& statement : nest.statements)
    add_statement(hasher, statement);
  return to_hex(hasher.finish());
}

std::string site_hash(const Nest& nest, const Site& site) {
  FieldHasher hasher;
  hasher.add("nest", nest_hash(nest))
      .add("statements", text(*nest.code))
      .add("inputs", text(*site.code))
      .add("required", text(nest.required))
      .add("excluded", text(nest.excluded));
  for (const Parameter& parameter : nest.parameters)
    hasher.add("parameter", fmt::format("{} {}", parameter.input, parameter.bits));
  for (const Array& array : nest.arrays)
    hasher.add("address", array.address ? std::to_string(*array.address) : "");
  for (const EarlyLoad& load : nest.early_loads)
    hasher.add("early load", fmt::format("{} {} {}", load.array, load.failed, text(load.needed)));
  return to_hex(hasher.finish());
}

} // namespace perch::compiler
