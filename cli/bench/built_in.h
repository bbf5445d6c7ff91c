#pragma once

#include <string>

namespace perch::cli {

/// 30 KB of textual IR, as a JIT might hand over: two loop nests among many small functions. The first is
/// `void scale(long n, double* to, const double* from)`, which doubles.
std::string built_in_module();

} // namespace perch::cli
