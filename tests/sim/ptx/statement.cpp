#include "tests/sim/ptx/statement.h"

#include "tests/sim/core/fault.h"

#include <algorithm>
#include <bit>

namespace perch::sim {
namespace {

Operand constant(Program& program, uint64_t bits) {
  const auto [entry, is_new] = program.constant_indices.try_emplace(bits, program.constants.size());
  if (is_new)
    program.constants.emplace_back().fill(bits);
  return {entry->second, Bank::constants};
}

} // namespace

uint64_t bits_as(Number number, Type type) {
  if (type == f32 && number.form == Number::Form::double_precision)
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(number.bits)));
  if (type == f64 && number.form == Number::Form::single)
    return std::bit_cast<uint64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(number.bits))});
  return number.bits;
}

void Statement::fail(std::string_view problem) const {
  fail_at(out.line, concat(problem, " '", text, "'"));
}

void Statement::require(bool is_known) const {
  if (!is_known)
    fail("unknown instruction");
}

bool Statement::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

std::optional<uint8_t> Statement::take_any(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices)
    if (take(choice))
      return &choice - choices.begin();
  return std::nullopt;
}

uint8_t Statement::take_one(std::initializer_list<std::string_view> choices) {
  const auto choice = take_any(choices);
  require(choice.has_value());
  return *choice;
}

Type Statement::peek_type() const {
  for (const std::string_view modifier : modifiers)
    if (const auto type = type_named(modifier))
      return *type;
  return {};
}

Type Statement::take_type() {
  for (const std::string_view modifier : modifiers)
    if (const auto type = type_named(modifier)) {
      take(modifier);
      return *type;
    }
  fail("unknown instruction");
}

bool Statement::take_rounding() {
  const auto mode = take_any({"rn", "rz", "rm", "rp"});
  out.rounding = static_cast<Rounding>(mode.value_or(0));
  return mode.has_value();
}

Space Statement::take_space() {
  if (take("shared::cta"))
    return Space::shared;
  const auto space = take_any({"global", "const", "shared", "local", "param"});
  return space ? static_cast<Space>(*space + 1) : Space::generic;
}

void Statement::expect_arguments(size_t count) const {
  if (arguments.size() != count)
    fail(concat("expected ", count, " operands for"));
}

const Term& Statement::single(size_t argument) const {
  if (argument >= arguments.size() || arguments[argument].shape != Argument::Shape::single)
    fail(concat("expected a plain operand ", argument + 1, " for"));
  return arguments[argument].terms[0];
}

uint32_t Statement::result(const Term& term) const {
  if (term.is != Term::Is::reg || term.operand.bank != Bank::registers)
    fail(concat("'", term.name, "' is not a declared register in"));
  return term.operand.index;
}

Operand Statement::source(const Term& term, Type type) {
  if (term.is == Term::Is::number) {
    if (type.kind == Kind::floating && term.number.form == Number::Form::integer)
      fail("an integer literal stands for a floating-point value in");
    return constant(program, bits_as(term.number, type));
  }
  if (term.is != Term::Is::reg)
    fail(concat("'", term.name, "' is not a declared register in"));
  if (term.size < type.size)
    fail(concat("'", term.name, "' is too narrow for"));
  return term.operand;
}

void Statement::bind_result_pair() {
  if (arguments.empty() || arguments[0].shape != Argument::Shape::pair) {
    out.results[0] = result(single(0));
    return;
  }
  out.results[0] = result(arguments[0].terms[0]);
  out.results[1] = result(arguments[0].terms[1]);
}

void Statement::bind(std::initializer_list<Type> source_types) {
  expect_arguments(source_types.size() + 1);
  out.results[0] = result(single(0));
  for (size_t i = 0; i < source_types.size(); ++i)
    out.sources[i] = source(single(i + 1), source_types.begin()[i]);
}

void Statement::bind_location(const Term& term) {
  out.base = term.is == Term::Is::variable ? term.operand : source(term, b32);
  out.offset = term.offset;
  out.has_short_address = term.is == Term::Is::reg && term.size == 4;
}

void Statement::bind_address(size_t argument) {
  if (arguments[argument].shape != Argument::Shape::address)
    fail("expected an address in");
  const Term& term = arguments[argument].terms[0];
  bind_location(term);
  if (term.is != Term::Is::variable) {
    if (out.space == Space::parameter && !function.is_kernel)
      out.space = Space::local;
  } else if (out.space == Space::generic || out.space == term.space ||
             (out.space == Space::parameter && term.is_parameter)) {
    out.space = term.space;
  } else {
    fail(concat("'", term.name, "' is in another state space than"));
  }
}

} // namespace perch::sim
