#pragma once

#include "proto/request.h"

#include <string>
#include <string_view>

namespace perch {

/// The name of an artifact: 64 hexadecimal digits.
using Key = std::string;

/// Hashes the module, every option and the code generation version. The order of the entry points does not
/// matter.
Key compute_key(std::string_view module, const CompileOptions& options);

} // namespace perch
