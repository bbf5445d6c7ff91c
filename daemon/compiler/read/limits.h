// What Perch refuses because a few bytes of it would overflow a stack, or take minutes. docs/limits.md lists
// these for users. Each is far beyond what a compiler makes of a real program.
#pragma once

#include "support/result.h"

#include <cstdint>
#include <string_view>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace perch {

// Past these, the module is refused.
inline constexpr unsigned deepest_nesting = 1024;    // Of brackets in text, of a type, or of a constant.
inline constexpr std::uint64_t most_parts = 1 << 24; // Of a type or a constant, were it written out in full.
inline constexpr unsigned deepest_loops_read = 128;

// Past these, one function is left as it is.
inline constexpr unsigned deepest_loops = 16;
inline constexpr std::uint64_t widest_integer = 4096; // Bits.
inline constexpr std::uint64_t most_scalars = 4096;   // In one value: a vector, an array or a struct.

/// How each refusal starts.
inline constexpr std::string_view past_a_limit = "the IR is past a limit: ";

/// The offset of the first bracket in IR text that is nested too deeply, or npos.
std::size_t find_excess_bracket(std::string_view text);

/// For a module that has been verified.
Result<> check_limits(llvm::Module& module);

/// Completes "the function ...", if it is past one of the limits on a function.
Result<> check_limits(const llvm::Function& function);

} // namespace perch
