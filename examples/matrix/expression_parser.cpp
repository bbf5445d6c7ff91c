#include "examples/matrix/expression_parser.h"

#include "examples/matrix/error.h"

#include <algorithm>
#include <utility>

namespace matrix {
namespace {

using Kind = Expression::Kind;

constexpr int deepest = 250;

/// Loosest first, as in Octave.
const std::vector<std::vector<std::string_view>> levels{{"||"},
                                                        {"&&"},
                                                        {"|"},
                                                        {"&"},
                                                        {"==", "~=", "!=", "<", "<=", ">", ">="},
                                                        {":"},
                                                        {"+", "-"},
                                                        {"*", "/", ".*", "./"}};

template <typename... Operands>
Expression node(Kind kind, int line, std::string text, Operands... operands) {
  Expression result{kind, line, std::move(text)};
  (result.operands.push_back(std::move(operands)), ...);
  return result;
}

} // namespace

void ExpressionParser::Depth::deepen() {
  if (++parser_.depth_ > deepest)
    throw Error(parser_.peek().line, "this is nested more than " + std::to_string(deepest) + " deep");
}

const Token& ExpressionParser::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

bool ExpressionParser::sees(std::string_view symbol_or_keyword) const {
  return (peek().kind == Token::Kind::symbol || peek().kind == Token::Kind::keyword) &&
         peek().text == symbol_or_keyword;
}

bool ExpressionParser::accept(std::string_view symbol_or_keyword) {
  const bool seen = sees(symbol_or_keyword);
  position_ += seen ? 1 : 0;
  return seen;
}

void ExpressionParser::expect(std::string_view symbol) {
  if (!accept(symbol))
    unexpected("'" + std::string(symbol) + "'");
}

std::string ExpressionParser::expect_name() {
  if (peek().kind != Token::Kind::name)
    unexpected("a name");
  return tokens_[position_++].text;
}

void ExpressionParser::unexpected(const std::string& wanted) const {
  const bool ended = sees("\n") || peek().kind == Token::Kind::end_of_input;
  const std::string found = ended                              ? "the end of the line"
                            : peek().kind == Token::Kind::text ? "a string"
                                                               : "'" + peek().text + "'";
  throw Error(peek().line, "expected " + wanted + ", but found " + found);
}

Expression ExpressionParser::expression() {
  const Depth depth(*this);
  return binary(0);
}

/// [1 -2] has two elements, and [1 - 2] has one.
bool ExpressionParser::starts_element() const {
  return in_rows_ && peek().after_space && (sees("+") || sees("-")) && !peek(1).after_space;
}

Expression ExpressionParser::binary(std::size_t level) {
  if (level == levels.size())
    return unary();
  if (levels[level][0] == ":")
    return range(level);
  Expression left = binary(level + 1);
  const auto continues = [&] {
    return !starts_element() && std::ranges::any_of(levels[level], [&](auto symbol) { return sees(symbol); });
  };
  if (!continues())
    return left;
  for (Depth depth(*this); continues(); depth.deepen()) {
    const Token& symbol = tokens_[position_++];
    left = node(Kind::binary, symbol.line, symbol.text == "~=" ? "!=" : symbol.text, std::move(left),
                binary(level + 1));
  }
  return left;
}

Expression ExpressionParser::range(std::size_t level) {
  Expression first = binary(level + 1);
  if (!accept(":"))
    return first;
  const int line = first.line;
  Expression step{.kind = Kind::number, .line = line, .number = 1};
  Expression last = binary(level + 1);
  if (accept(":"))
    step = std::exchange(last, binary(level + 1));
  return node(Kind::range, line, "", std::move(first), std::move(step), std::move(last));
}

Expression ExpressionParser::unary() {
  const Token& first = peek();
  if (!accept("-") && !accept("+") && !accept("!") && !accept("~"))
    return power();
  const Depth depth(*this);
  return first.text == "+" ? unary() : node(Kind::unary, first.line, first.text == "-" ? "-" : "!", unary());
}

Expression ExpressionParser::power() {
  Expression left = primary();
  for (Depth depth(*this);; depth.deepen()) {
    const Token& symbol = peek();
    if (accept("'") || accept(".'")) {
      left = node(Kind::unary, symbol.line, "'", std::move(left));
    } else if (accept("^") || accept(".^")) {
      Expression exponent = accept("-") ? node(Kind::unary, symbol.line, "-", primary()) : primary();
      left = node(Kind::binary, symbol.line, symbol.text, std::move(left), std::move(exponent));
    } else {
      return left;
    }
  }
}

Expression ExpressionParser::primary() {
  const Token& first = peek();
  if (first.kind == Token::Kind::number || first.kind == Token::Kind::text) {
    ++position_;
    return {first.kind == Token::Kind::text ? Kind::text : Kind::number,
            first.line,
            first.text,
            {},
            first.number};
  }
  if (first.kind == Token::Kind::name) {
    Expression named = node(Kind::name, first.line, expect_name());
    return !(in_rows_ && peek().after_space) && accept("(") ? application(std::move(named)) : named;
  }
  if (in_subscript_ && accept("end"))
    return node(Kind::last_index, first.line, "");
  if (accept("["))
    return rows(first.line);
  if (!accept("("))
    unexpected("a value");
  Expression inner = enclosed();
  expect(")");
  return inner;
}

/// Inside round brackets, spaces mean nothing again.
Expression ExpressionParser::enclosed() {
  const bool before = std::exchange(in_rows_, false);
  Expression inner = expression();
  in_rows_ = before;
  return inner;
}

Expression ExpressionParser::application(Expression named) {
  named.kind = Kind::apply;
  const bool before = std::exchange(in_subscript_, true);
  if (!sees(")")) {
    do
      named.operands.push_back(accept(":") ? node(Kind::whole, named.line, "") : enclosed());
    while (accept(","));
  }
  expect(")");
  in_subscript_ = before;
  return named;
}

Expression ExpressionParser::rows(int line) {
  const bool before = std::exchange(in_rows_, true);
  Expression all = node(Kind::rows, line, "");
  for (bool row_is_open = false; !accept("]");) {
    if (peek().kind == Token::Kind::end_of_input)
      throw Unfinished(line, "'[' is not closed");
    if (accept(";") || accept("\n")) {
      row_is_open = false;
      continue;
    }
    if (!std::exchange(row_is_open, true))
      all.operands.push_back(node(Kind::row, peek().line, ""));
    all.operands.back().operands.push_back(expression());
    accept(",");
  }
  in_rows_ = before;
  return all;
}

} // namespace matrix
