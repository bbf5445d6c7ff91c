// Text for people. Whatever came from a module or a path is escaped here.
#pragma once

#include "proto/artifact.h"

#include <cstdint>
#include <string>
#include <vector>

namespace perch::cli {

void print(std::string_view text);

/// Aligns the columns.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// "1 kernel", "3 kernels".
std::string count_of(std::uint64_t count, const std::string& noun);

/// "512 B", "1.5 MiB".
std::string size_text(std::uint64_t bytes);

/// "230 ms", "7.7 s", "3 min".
std::string duration_text(double seconds);

/// A C++ name is demangled.
std::string function_text(const std::string& symbol);

/// "kernel (gemm.c:14)", or only the function where there is no debug information.
std::string region_title(const RegionInfo& region);

/// One line for each loop, and one more for its hint: "gemm.c:14: not offloaded: the loop calls printf".
std::string remarks_text(const Artifact& artifact);

/// Each region's plan and launch configurations.
std::string plan_text(const Artifact& artifact);

} // namespace perch::cli
