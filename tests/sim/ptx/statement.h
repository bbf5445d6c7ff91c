#pragma once

#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/tokens.h"

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace perch::sim {

/// What a name or a literal stands for.
struct Term {
  enum class Is : uint8_t { reg, number, variable, function, label } is = Is::label;
  Operand operand; ///< A register, or what a variable's offset is relative to.
  Number number;
  Space space = Space::generic;
  bool is_parameter = false;
  uint64_t offset = 0;
  uint64_t size = 0; ///< Of a register or variable, in bytes.
  Function* function = nullptr;
  std::string_view name;
};

struct Argument {
  enum class Shape : uint8_t {
    single,
    pair,    ///< a|b
    vector,  ///< {a, b}
    list,    ///< (a, b)
    address, ///< [a+4]
  } shape = Shape::single;
  std::vector<Term> terms;
};

/// One parsed instruction on its way to an Instruction. A decoder takes the modifiers that it understands,
/// and one that is left over makes the instruction unknown.
struct Statement {
  Program& program;
  Function& function;
  std::string_view text; ///< The opcode and its modifiers.
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Argument> arguments;
  Instruction out;
  std::string_view label; ///< Resolved into out.target at the end of the function.

  bool take(std::string_view modifier);
  /// The position in `choices` of the modifier taken.
  std::optional<uint8_t> take_any(std::initializer_list<std::string_view> choices);
  uint8_t take_one(std::initializer_list<std::string_view> choices);
  Type take_type();
  /// Takes .rn, .rz, .rm or .rp into `out`.
  bool take_rounding();
  Space take_space();
  /// The first type among the modifiers, left in place.
  Type peek_type() const;

  void expect_arguments(size_t count) const;
  const Term& single(size_t argument) const;
  uint32_t result(const Term& term) const;
  Operand source(const Term& term, Type type);
  /// Binds `d` or `d|p` to the first two results.
  void bind_result_pair();
  /// Binds "d, a, b, ...", whose sources have these types.
  void bind(std::initializer_list<Type> source_types);
  /// Binds a register, a number or a variable as out.base + out.offset.
  void bind_location(const Term& term);
  /// Binds [a+4], in out.space.
  void bind_address(size_t argument);

  /// Fails unless the simulator knows this form of the instruction.
  void require(bool is_known) const;
  [[noreturn]] void fail(std::string_view problem) const;
};

/// A literal's bits as a value of the type.
uint64_t bits_as(Number number, Type type);

} // namespace perch::sim
