// Operators, ranges and subscripts.
#pragma once

#include "examples/matrix/emitter.h"

#include <optional>

namespace matrix {

using Combine = std::function<llvm::Value*(llvm::Value*, llvm::Value*)>; // Of two doubles.

Value map_elements(Emitter& emit, const Value& operand,
                   const std::function<llvm::Value*(llvm::Value*)>& apply);
Value zip_elements(Emitter& emit, const std::string& name, const Value& left, const Value& right,
                   const Combine& combine);

Value apply_unary(Emitter& emit, const std::string& symbol, const Value& operand);
Value apply_binary(Emitter& emit, const std::string& symbol, const Value& left, const Value& right);

struct Range {
  llvm::Value* count; // May be negative.
  std::function<Number(llvm::Value* turn)> at;
};

Range make_range(Emitter& emit, Number first, Number step, Number last);

/// Each counts from 1. No value stands for a colon.
using Subscripts = std::vector<std::optional<Number>>;

/// Both check the bounds. There are one or two subscripts, and for an address neither is a colon.
llvm::Value* element_address(Emitter& emit, const std::string& name, const Matrix& stored,
                             const Subscripts& subscripts);
Value apply_subscripts(Emitter& emit, const std::string& name, const Matrix& stored,
                       const Subscripts& subscripts);

} // namespace matrix
