#pragma once

#include "examples/matrix/lexer.h"
#include "examples/matrix/syntax.h"

namespace matrix {

/// A position among tokens, and the grammar of expressions.
class ExpressionParser {
public:
  explicit ExpressionParser(std::string_view source) : tokens_(tokenise(source)) {}

  Expression expression();

  const Token& peek(std::size_t ahead = 0) const;
  bool sees(std::string_view symbol_or_keyword) const;
  bool accept(std::string_view symbol_or_keyword);
  void expect(std::string_view symbol);
  std::string expect_name();
  [[noreturn]] void unexpected(const std::string& wanted) const;

  /// Every later stage recurses over the tree, so its depth has a limit. Each level counts until this ends.
  class Depth {
  public:
    explicit Depth(ExpressionParser& parser) : parser_(parser), before_(parser.depth_) { deepen(); }
    Depth(const Depth&) = delete;
    Depth& operator=(const Depth&) = delete;
    ~Depth() { parser_.depth_ = before_; }
    void deepen();

  private:
    ExpressionParser& parser_;
    int before_;
  };

private:
  Expression binary(std::size_t level);
  Expression range(std::size_t level);
  Expression unary();
  Expression power();
  Expression primary();
  Expression enclosed();
  Expression application(Expression named);
  Expression rows(int line);
  bool starts_element() const;

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int depth_ = 0;
  bool in_rows_ = false; // The nearest bracket is square.
  bool in_subscript_ = false;
};

} // namespace matrix
