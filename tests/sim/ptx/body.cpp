#include "tests/sim/ptx/body.h"

#include "tests/sim/core/fault.h"
#include "tests/sim/isa/decode.h"
#include "tests/sim/ptx/declaration.h"
#include "tests/sim/ptx/flow.h"

#include <algorithm>

namespace perch::sim {
namespace {

constexpr uint32_t max_registers = 1 << 20;

/// A label may follow its use, so uses wait for the end of the function.
struct LabelUse {
  const Scope* scope;
  std::string_view name;
  uint32_t line;
};

class BodyParser {
public:
  BodyParser(Tokens& tokens, Program& program, Function& function)
      : tokens(tokens), program(program), function(function), frame_used(function.frame_bytes) {}

  void parse(const Scope& parameters) {
    tokens.expect("{");
    parse_braces(parameters);
    function.code.push_back({.flow = Flow::leave, .line = tokens.line()});
    resolve_labels();
    rank_instructions(function);
  }

private:
  void parse_braces(const Scope& parent) {
    Scope& scope = scopes.emplace_back(Scope{.parent = &parent});
    const uint32_t outer_frame_used = frame_used;
    while (!tokens.accept("}")) {
      if (tokens.accept("{"))
        parse_braces(scope);
      else if (tokens.peek().starts_with('.'))
        parse_directive(scope);
      else
        parse_statement(scope);
    }
    frame_used = outer_frame_used;
  }

  void parse_directive(Scope& scope) {
    const std::string_view directive = tokens.next();
    if (directive == ".loc")
      return tokens.skip_line();
    if (directive == ".reg") {
      parse_registers(scope);
    } else if (directive == ".local" || directive == ".param") {
      declare_slot(tokens, parse_declaration(tokens), Space::local, directive == ".param", frame_used, scope);
      function.frame_bytes = std::max(function.frame_bytes, frame_used);
    } else if (directive == ".shared") {
      declare_shared(tokens, parse_declaration(tokens), program, scope);
    } else if (directive == ".pragma") {
      do
        tokens.next();
      while (tokens.accept(","));
    } else {
      tokens.fail(concat("unknown directive '", directive, "'"));
    }
    tokens.expect(";");
  }

  void parse_registers(Scope& scope) {
    const std::string_view type_name = tokens.next();
    const auto type = type_name.starts_with('.') ? type_named(type_name.substr(1)) : std::nullopt;
    if (!type)
      tokens.fail(concat("unknown register type '", type_name, "'"));
    do {
      const std::string_view name = tokens.name();
      const Term first{
          .is = Term::Is::reg, .operand = {function.registers, Bank::registers}, .size = type->size};
      uint32_t count = 1;
      if (tokens.accept("<")) {
        count = tokens.count();
        tokens.expect(">");
        scope.ranges[name] = {first, count};
      } else {
        declare(tokens, name, first, scope);
      }
      function.registers += count;
      if (function.registers > max_registers)
        tokens.fail("more registers than the simulator can hold");
    } while (tokens.accept(","));
  }

  void parse_label(std::string_view name, Scope& scope) {
    // A call is checked against the function that it reaches, which says more than its prototype does.
    if (tokens.accept(".callprototype")) {
      while (!tokens.peek().empty() && tokens.peek() != ";")
        tokens.next();
      return tokens.expect(";");
    }
    if (!tokens.accept(".branchtargets")) {
      if (!scope.labels.emplace(name, function.code.size()).second)
        tokens.fail(concat("label '", name, "' is defined twice"));
      return;
    }
    scope.branch_tables[name] = tables.size();
    auto& table = tables.emplace_back();
    do
      table.push_back({&scope, tokens.name(), tokens.line()});
    while (tokens.accept(","));
    tokens.expect(";");
  }

  Term parse_term(const Scope& scope) {
    if (tokens.at_number())
      return {.is = Term::Is::number, .number = tokens.number()};
    const bool negated = tokens.accept("!");
    Term term = scope.find(tokens.name());
    term.operand.negated = negated;
    if (term.is == Term::Is::variable && term.space == Space::shared && term.size != 0)
      function.shared_variables.insert(term.offset >> shared_slot_shift);
    if (term.is == Term::Is::variable)
      term.offset += parse_displacement();
    return term;
  }

  uint64_t parse_displacement() {
    return tokens.accept("+") || tokens.peek() == "-" ? tokens.number().bits : 0;
  }

  Argument parse_group(const Scope& scope, Argument::Shape shape, std::string_view closer) {
    Argument argument{shape};
    if (tokens.accept(closer))
      return argument;
    do
      argument.terms.push_back(parse_term(scope));
    while (tokens.accept(","));
    tokens.expect(closer);
    return argument;
  }

  Argument parse_argument(const Scope& scope) {
    if (tokens.accept("{"))
      return parse_group(scope, Argument::Shape::vector, "}");
    if (tokens.accept("("))
      return parse_group(scope, Argument::Shape::list, ")");
    const bool is_address = tokens.accept("[");
    Term term = parse_term(scope);
    if (is_address) {
      term.offset += parse_displacement();
      tokens.expect("]");
      return {Argument::Shape::address, {term}};
    }
    if (tokens.accept("|"))
      return {Argument::Shape::pair, {term, parse_term(scope)}};
    return {Argument::Shape::single, {term}};
  }

  void parse_statement(Scope& scope) {
    std::optional<Term> guard;
    if (tokens.accept("@"))
      guard = parse_term(scope);
    const std::string_view text = tokens.name();
    if (!guard && tokens.accept(":"))
      return parse_label(text, scope);

    Statement statement{program, function, text, text.substr(0, text.find('.'))};
    statement.out.line = tokens.line();
    for (size_t dot = text.find('.'); dot != std::string_view::npos;) {
      const size_t start = dot + 1;
      dot = text.find('.', start);
      statement.modifiers.push_back(text.substr(start, dot - start));
    }
    if (tokens.peek() != ";") {
      do
        statement.arguments.push_back(parse_argument(scope));
      while (tokens.accept(","));
    }
    tokens.expect(";");
    if (guard) {
      statement.out.is_guarded = true;
      statement.out.guard = statement.source(*guard, pred);
    }

    decode(statement);
    if (!statement.label.empty())
      branches.emplace_back(function.code.size(), LabelUse{&scope, statement.label, statement.out.line});
    function.code.push_back(statement.out);
  }

  static uint32_t resolve(const LabelUse& use, bool is_table) {
    for (const Scope* scope = use.scope; scope; scope = scope->parent) {
      const auto& labels = is_table ? scope->branch_tables : scope->labels;
      if (const auto found = labels.find(use.name); found != labels.end())
        return found->second;
    }
    fail_at(use.line, concat("undefined label '", use.name, "'"));
  }

  void resolve_labels() {
    for (const auto& [index, use] : branches)
      function.code[index].target = resolve(use, function.code[index].flow == Flow::indexed_branch);
    for (const auto& table : tables) {
      auto& targets = function.branch_tables.emplace_back();
      for (const LabelUse& use : table)
        targets.push_back(resolve(use, false));
    }
  }

  Tokens& tokens;
  Program& program;
  Function& function;
  uint32_t frame_used;
  std::deque<Scope> scopes;
  std::vector<std::pair<size_t, LabelUse>> branches;
  std::vector<std::vector<LabelUse>> tables;
};

} // namespace

void parse_body(Tokens& tokens, const Scope& parameters, Program& program, Function& function) {
  BodyParser(tokens, program, function).parse(parameters);
}

} // namespace perch::sim
