// Expressions of C, as text that knows its type and where it needs parentheses.
#pragma once

#include <llvm/ADT/APInt.h>
#include <llvm/ADT/ArrayRef.h>

#include <optional>
#include <string>

namespace llvm {
class Constant;
class DataLayout;
class Type;
} // namespace llvm

namespace perch::compiler::opencl {

/// An integer of an odd width has the next wider type, with zeros above it. One of 128 bits is a ulong2.
struct CType {
  enum class Kind { truth, integer, real };
  Kind kind = Kind::truth;
  unsigned bits = 1;
  bool is_signed = false;
  unsigned lanes = 1;

  CType with_sign(bool wanted) const { return {kind, bits, wanted, lanes}; }
  bool is_wide() const { return bits == 128; }
  bool operator==(const CType&) const = default;
};

/// Declines a type that has none. Only `int` and `long` are signed.
CType type_of(const llvm::Type& type);
std::string name_of(CType type);

/// How tightly a term's outermost operator holds its operands.
enum class Binding {
  choice,
  logical_or,
  logical_and,
  bit_or,
  bit_xor,
  bit_and,
  comparison,
  shift,
  sum,
  product,
  prefix,
  atom,
};

/// A longer one is given a variable or a statement of its own.
inline constexpr std::size_t longest_operand = 56;

struct Term {
  std::string text;
  CType type;
  Binding binding = Binding::atom;
  std::optional<llvm::APInt> number; // Of an integer constant.
  std::string opposite;              // Of a condition, if there is a better way to say so than `!`.
  Binding opposite_binding = Binding::atom;
  std::string uncast; // Of a cast between integer types, its operand.
};

Term constant(llvm::Constant& value, const llvm::DataLayout& layout);
Term integer(const llvm::APInt& value, CType type);

/// The text, in parentheses unless it holds together at least as tightly as `least`.
std::string bound(const Term& term, Binding least);

/// Converts as a cast in C does.
Term as(CType type, const Term& term);
Term prefix(llvm::StringRef symbol, const Term& operand);
Term infix(const Term& a, llvm::StringRef symbol, Binding binding, const Term& b, CType result);
Term call(const std::string& function, llvm::ArrayRef<Term> arguments, CType result);
Term vector_of(llvm::ArrayRef<Term> lanes, CType type);
Term negated(const Term& condition);
Term conditional(const Term& condition, const Term& yes, const Term& no);

/// Calls `visit` on each run of letters, digits and underscores.
void each_word(llvm::StringRef text, llvm::function_ref<void(llvm::StringRef)> visit);

} // namespace perch::compiler::opencl
