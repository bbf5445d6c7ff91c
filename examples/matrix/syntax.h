#pragma once

#include <map>
#include <string>
#include <vector>

namespace matrix {

struct Expression {
  enum class Kind {
    number,
    text,      // `text`
    name,      // `text`
    apply,     // `text`(operands): an index or a call
    unary,     // `text` is -, ! or '
    binary,    // `text` is the operator
    range,     // first, step, last
    rows,      // [...], each operand a row
    row,       // Its operands are the elements
    whole,     // A colon alone, as a subscript
    last_index // `end`, in a subscript
  } kind;
  int line;
  std::string text;
  std::vector<Expression> operands;
  double number = 0;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind {
    evaluate,   // value
    assign,     // target = value
    for_loop,   // for target = value, body
    while_loop, // while value, body
    branch,     // if value, body, otherwise
    leave_loop,
    next_turn,
    leave_function
  } kind;
  int line;
  Expression target;
  Expression value;
  Block body;
  Block otherwise;
  bool shown = false; // No semicolon follows it.
};

struct Function {
  int line = 0;
  std::string result; // Empty if it returns nothing.
  std::vector<std::string> parameters;
  Block body;
};

using Functions = std::map<std::string, Function>;

struct Script {
  Block body;
  Functions functions;
};

} // namespace matrix
