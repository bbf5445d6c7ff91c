#include "examples/matrix/lexer.h"

#include "examples/matrix/error.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

namespace matrix {
namespace {

using enum Token::Kind;

constexpr std::array keywords{"for", "while",  "if",       "elseif", "else",     "function", "break",
                              "end", "endfor", "endwhile", "endif",  "continue", "return",   "endfunction"};

// Longer ones first.
constexpr std::array symbols{
    ".*", "./", ".^", ".'", "==", "~=", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "/=", "+", "-", "*",
    "/",  "^",  "'",  "<",  ">",  "&",  "|",  "~",  "!",  "=",  "(",  ")",  "[",  "]",  ",",  ";", ":", "\n"};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_word_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

class Lexer {
public:
  explicit Lexer(std::string_view source) : rest_(source) {
    if (rest_.starts_with("\xEF\xBB\xBF"))
      rest_.remove_prefix(3);
  }

  std::vector<Token> run() {
    for (skip_space(); !rest_.empty(); skip_space()) {
      const char first = rest_[0];
      if (is_digit(first) || (first == '.' && is_digit(at(1))))
        read_number();
      else if (is_word_part(first))
        read_word();
      else if (first == '"' || (first == '\'' && !follows_value()))
        read_text();
      else
        read_symbol();
    }
    add(end_of_input, 0);
    return std::move(tokens_);
  }

private:
  char at(std::size_t offset) const { return offset < rest_.size() ? rest_[offset] : '\0'; }

  Token& add(Token::Kind kind, std::size_t length) {
    tokens_.push_back({kind, std::string(rest_.substr(0, length)), line_, after_space_});
    rest_.remove_prefix(length);
    return tokens_.back();
  }

  void skip_space() {
    const std::size_t before = rest_.size();
    for (;;) {
      const bool continued = rest_.starts_with("...");
      if (continued || at(0) == '%' || at(0) == '#')
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      else if (at(0) == ' ' || at(0) == '\t' || at(0) == '\r')
        rest_.remove_prefix(1);
      else
        break;
      if (continued && rest_.size() <= 1)
        throw Unfinished(line_, "nothing follows '...'");
      if (continued) {
        rest_.remove_prefix(1);
        ++line_;
      }
    }
    after_space_ = rest_.size() != before;
  }

  /// Then a quote means a transpose.
  bool follows_value() const {
    if (tokens_.empty() || after_space_)
      return false;
    const Token& last = tokens_.back();
    return last.kind == number || last.kind == name || last.text == ")" || last.text == "]" ||
           last.text == "'";
  }

  void read_number() {
    std::size_t length = 0;
    const auto skip_digits = [&] {
      while (is_digit(at(length)))
        ++length;
    };
    skip_digits();
    if (at(length) == '.' && std::string_view("*/^'.").find(at(length + 1)) == std::string_view::npos) {
      ++length;
      skip_digits();
    }
    const std::size_t sign = at(length + 1) == '+' || at(length + 1) == '-' ? 1 : 0;
    if ((at(length) == 'e' || at(length) == 'E') && is_digit(at(length + 1 + sign))) {
      length += 1 + sign;
      skip_digits();
    }
    Token& token = add(number, length);
    token.number = std::strtod(token.text.c_str(), nullptr);
  }

  void read_word() {
    Token& token = add(name, std::ranges::find_if_not(rest_, is_word_part) - rest_.begin());
    if (std::ranges::find(keywords, token.text) != keywords.end())
      token.kind = keyword;
  }

  void read_text() {
    const std::size_t close = rest_.find_first_of(std::string{rest_[0], '\n'}, 1);
    if (close == std::string_view::npos || rest_[close] == '\n')
      throw Error(line_, "a string is not closed");
    Token& token = add(text, close + 1);
    token.text = token.text.substr(1, close - 1);
  }

  void read_symbol() {
    const auto found =
        std::ranges::find_if(symbols, [&](const char* text) { return rest_.starts_with(text); });
    if (found == symbols.end()) {
      const auto byte = static_cast<unsigned char>(rest_[0]);
      throw Error(line_, std::isprint(byte) ? std::string("unexpected character '") + rest_[0] + "'"
                                            : "unexpected byte " + std::to_string(byte));
    }
    if (add(symbol, std::string_view(*found).size()).text == "\n")
      ++line_;
  }

  std::string_view rest_;
  int line_ = 1;
  bool after_space_ = false;
  std::vector<Token> tokens_;
};

} // namespace

std::vector<Token> tokenise(std::string_view source) {
  return Lexer(source).run();
}

} // namespace matrix
