#pragma once

#include "examples/matrix/emitter.h"

#include <optional>

namespace matrix {

/// No value if there is no such function. Throws Error for the wrong number of arguments.
std::optional<Value> call_builtin(Emitter& emit, const std::string& name,
                                  const std::vector<Value>& arguments);

/// Prints a value, after `name` unless that is empty.
void show(Emitter& emit, const std::string& name, const Value& value);

} // namespace matrix
