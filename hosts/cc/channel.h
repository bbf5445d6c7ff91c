// How the wrapper and the plugin inside the compiler talk, beside the variables that users may set too.
#pragma once

#include <string>

namespace perch::cc {

/// Set when the plugin is only to fill the cache, print what it found, and end the compiler.
inline constexpr const char* prefetch_variable = "PERCH_CC_PREFETCH";

/// A compiler runs a process for each source, but one warning will do for them all. This lets the first of
/// this process's descendants to ask have the right to it.
void offer_one_warning();

/// True also if nothing was offered.
bool claim_warning();

} // namespace perch::cc
