#include "daemon/compiler/lift/names.h"

#include "daemon/compiler/detect/links.h"
#include "daemon/compiler/detect/piece.h"
#include "support/text.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned deepest_load = 4;

struct Named {
  std::string name; // Empty if there is none.
  const DIType* type = nullptr;
};

/// Looks through typedefs and qualifiers.
const DIType* plain(const DIType* type) {
  using namespace dwarf;
  while (type && is_contained({DW_TAG_typedef, DW_TAG_const_type, DW_TAG_restrict_type}, type->getTag()))
    type = cast<DIDerivedType>(type)->getBaseType();
  return type;
}

/// Goes down to the member at an offset. A library's own members, such as a vector's pointers, add no name.
Named member_of(Named whole, const char* joint, std::uint64_t bit) {
  const auto* record = dyn_cast_if_present<DICompositeType>(plain(whole.type));
  for (const DINode* element : record ? record->getElements() : DINodeArray()) {
    const auto* member = dyn_cast<DIDerivedType>(element);
    if (!member || member->getTag() != dwarf::DW_TAG_member || member->isStaticMember() ||
        bit - member->getOffsetInBits() >= member->getSizeInBits() || member->getName().starts_with("_"))
      continue;
    const std::string own = member->getName().str();
    return member_of({whole.name == "this" ? own : whole.name + joint + own, member->getBaseType()}, ".",
                     bit - member->getOffsetInBits());
  }
  return whole;
}

/// Numba calls the parts of an array arg.x.4, and flang a module's variable _QMmoduleEx.
std::string tidy(StringRef symbol) {
  SmallVector<StringRef, 3> groups;
  const bool known = Regex(R"(^arg\.([^.]+))").match(symbol, &groups) ||
                     Regex("^_Q.*[EP]C?([a-z][a-z0-9_]*)$").match(symbol, &groups);
  return known ? groups[1].str() : demangle(symbol);
}

/// The user's own variable goes before the parameters of what was inlined.
const DIVariable* variable_of(Value& value) {
  if (auto* global = dyn_cast<GlobalVariable>(&value)) {
    SmallVector<DIGlobalVariableExpression*, 1> descriptions;
    global->getDebugInfo(descriptions);
    return descriptions.empty() ? nullptr : descriptions.front()->getVariable();
  }
  SmallVector<DbgVariableRecord*> records;
  if (!isa<Constant>(value))
    findDbgUsers(&value, records);
  auto rank = [](const DbgVariableRecord* record) {
    return std::tuple(record->getVariable()->getName().starts_with("_"),
                      record->getDebugLoc().getInlinedAt() != nullptr, record->getVariable()->getLine());
  };
  return records.empty() ? nullptr : std::ranges::min(records, {}, rank)->getVariable();
}

Named name_of(Value& value, unsigned depth = 0) {
  const DIVariable* variable = variable_of(value);
  if (variable && !variable->getName().starts_with("_"))
    return {variable->getName().str(), variable->getType()};
  const bool loads = isa<LoadInst>(value) || (is_piece(value) && !value.getType()->isStructTy());
  if (!loads || depth > deepest_load)
    return {isa<Instruction>(value) ? "" : tidy(value.getName())};

  auto& load = cast<Instruction>(value);
  Value* address = load.getOperand(0);
  APInt offset(64, 0);
  Value* base = address->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset, true);
  Value* linked = isa<LoadInst>(load) ? linked_pointer(load) : nullptr;
  Named whole = name_of(*getUnderlyingObject(linked ? linked : base), depth + 1);
  if (whole.name.empty() || base != getUnderlyingObject(base))
    return {whole.name.empty() ? "" : whole.name + "[...]"};
  const auto* pointer = dyn_cast_if_present<DIDerivedType>(plain(whole.type));
  if (!pointer || (!linked && isa<GlobalVariable, AllocaInst>(base)))
    return member_of(whole, ".", 8 * offset.getZExtValue());
  return member_of({whole.name, pointer->getBaseType()},
                   pointer->getTag() == dwarf::DW_TAG_pointer_type ? "->" : ".", 8 * offset.getZExtValue());
}

} // namespace

std::string source_name(Value& value) {
  if (const Named named = name_of(value); !named.name.empty())
    return one_line(named.name);
  if (const auto* argument = dyn_cast<Argument>(&value))
    return "argument " + std::to_string(argument->getArgNo() + 1);
  if (isa<AllocaInst>(value))
    return "a local array";
  return isa<LoadInst>(value) || is_piece(value) ? "a loaded value" : "a local value";
}

std::string source_name(const SCEV& expression) {
  if (const auto* leaf = dyn_cast<SCEVUnknown>(&expression))
    return source_name(*leaf->getValue());
  if (const auto* conversion = dyn_cast<SCEVCastExpr>(&expression))
    return source_name(*conversion->getOperand());
  return isa<SCEVAddRecExpr>(expression) ? "an enclosing loop's counter" : "a computed value";
}

std::string array_name(Value& pointer) {
  return source_name(*getUnderlyingObject(&pointer));
}

std::string function_name(const Function& function) {
  const std::string symbol = function.getName().str();
  ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction())
    return one_line(tidy(symbol));
  const std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionName(nullptr, nullptr),
                                                         &std::free);
  return one_line(name.get());
}

std::string on_line(const DebugLoc& place) {
  const DILocation* outermost = place.get();
  while (outermost && outermost->getInlinedAt())
    outermost = outermost->getInlinedAt();
  const DILocation* own = place.get();
  while (own && own->getFile() != outermost->getFile())
    own = own->getInlinedAt();
  return own && own->getLine() ? " (line " + std::to_string(own->getLine()) + ")" : "";
}

std::string on_line(const Instruction& instruction) {
  return on_line(instruction.getDebugLoc());
}

} // namespace perch::compiler
