#pragma once

#include <string>

namespace llvm {
class SCEV;
class Value;
} // namespace llvm

namespace perch::compiler {

/// What the source calls a value, as far as the module tells. For messages only.
std::string source_name(llvm::Value& value);
std::string source_name(const llvm::SCEV& expression);

} // namespace perch::compiler
