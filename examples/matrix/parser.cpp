#include "examples/matrix/parser.h"

#include "examples/matrix/error.h"
#include "examples/matrix/expression_parser.h"

#include <algorithm>
#include <utility>

namespace matrix {
namespace {

using enum Statement::Kind;

class Parser : ExpressionParser {
public:
  using ExpressionParser::ExpressionParser;

  Script script() {
    Script result;
    while (skip_separators()) {
      if (const int line = peek().line; accept("function"))
        function(line, result.functions);
      else
        result.body.push_back(statement());
    }
    return result;
  }

private:
  /// Returns whether anything follows.
  bool skip_separators() {
    while (accept("\n") || accept(";") || accept(",")) {
    }
    return peek().kind != Token::Kind::end_of_input;
  }

  bool sees_end_of_block() const {
    return peek().kind == Token::Kind::keyword &&
           (peek().text.starts_with("end") || peek().text.starts_with("else"));
  }

  Block block(const std::string& opener, int line) {
    const Depth depth(*this);
    Block statements;
    for (;;) {
      if (!skip_separators())
        throw Unfinished(line, "this '" + opener + "' has no 'end'");
      if (sees_end_of_block())
        return statements;
      statements.push_back(statement());
    }
  }

  void close(const std::string& opener) {
    if (!accept("end" + opener))
      expect("end");
  }

  Block closed_block(const std::string& opener, int line) {
    Block statements = block(opener, line);
    close(opener);
    return statements;
  }

  void function(int line, Functions& functions) {
    Function defined{.line = line};
    std::string name = expect_name();
    if (accept("="))
      defined.result = std::exchange(name, expect_name());
    if (accept("(") && !accept(")")) {
      do {
        defined.parameters.push_back(expect_name());
        if (std::ranges::count(defined.parameters, defined.parameters.back()) > 1)
          throw Error(line, "two parameters are called '" + defined.parameters.back() + "'");
      } while (accept(","));
      expect(")");
    }
    defined.body = closed_block("function", line);
    if (!functions.emplace(name, std::move(defined)).second)
      throw Error(line, "'" + name + "' is defined twice");
  }

  Statement statement() {
    const int line = peek().line;
    if (accept("for")) {
      const bool bracketed = accept("(");
      Statement loop{for_loop, line, {Expression::Kind::name, line, expect_name()}};
      expect("=");
      loop.value = expression();
      if (bracketed)
        expect(")");
      loop.body = closed_block("for", line);
      return loop;
    }
    if (accept("while"))
      return {.kind = while_loop, .line = line, .value = expression(), .body = closed_block("while", line)};
    if (accept("if")) {
      Statement whole = branches(line);
      close("if");
      return whole;
    }
    Statement simple = accept("break")      ? Statement{leave_loop, line}
                       : accept("continue") ? Statement{next_turn, line}
                       : accept("return")   ? Statement{leave_function, line}
                                            : assignment_or_value(line);
    simple.shown = !sees(";");
    if (!sees(";") && !sees(",") && !sees("\n") && !sees_end_of_block() &&
        peek().kind != Token::Kind::end_of_input)
      unexpected("the end of the statement");
    return simple;
  }

  Statement branches(int line) {
    const Depth depth(*this);
    Statement result{.kind = branch, .line = line, .value = expression(), .body = block("if", line)};
    if (accept("elseif"))
      result.otherwise.push_back(branches(peek().line));
    else if (accept("else"))
      result.otherwise = block("if", line);
    return result;
  }

  Statement assignment_or_value(int line) {
    Expression left = expression();
    const std::string symbol = peek().text;
    if (!accept("=") && !accept("+=") && !accept("-=") && !accept("*=") && !accept("/="))
      return {.kind = evaluate, .line = line, .value = std::move(left)};
    if (left.kind != Expression::Kind::name && left.kind != Expression::Kind::apply)
      throw Error(line, "only a variable or one of its elements can be assigned");
    Expression right = expression();
    if (symbol != "=")
      right = {Expression::Kind::binary, line, symbol.substr(0, 1), {left, std::move(right)}};
    return {assign, line, std::move(left), std::move(right)};
  }
};

} // namespace

Script parse(std::string_view source) {
  return Parser(source).script();
}

} // namespace matrix
