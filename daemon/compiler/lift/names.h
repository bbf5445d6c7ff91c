// Names for people: the source's, where the module has kept them.
#pragma once

#include <string>

namespace llvm {
class DebugLoc;
class Function;
class Instruction;
class SCEV;
class Value;
} // namespace llvm

namespace perch::compiler {

/// Such as "x", "matrix->values" or "column[...]".
std::string source_name(llvm::Value& value);
std::string source_name(const llvm::SCEV& expression);

/// Of the array that a pointer leads into.
std::string array_name(llvm::Value& pointer);

/// Without its parameters.
std::string function_name(const llvm::Function& function);

/// " (line 12)", or nothing without debug information. For inlined code, the line is that of the outermost
/// call, unless the code is in the same file.
std::string on_line(const llvm::DebugLoc& place);
std::string on_line(const llvm::Instruction& instruction);

} // namespace perch::compiler
