#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace matrix {

struct Token {
  enum class Kind { number, name, text, keyword, symbol, end_of_input } kind;
  std::string text; // A line's end is the symbol "\n".
  int line;
  bool after_space; // Between square brackets, a space can separate elements.
  double number = 0;
};

/// The last token is the end of the input. Throws Error.
std::vector<Token> tokenise(std::string_view source);

} // namespace matrix
