// What the PERCH_* variables ask for. A variable that is empty counts as unset, and a set-user-ID program
// sees none.
#pragma once

#include "proto/request.h"

#include <string>
#include <string_view>
#include <vector>

namespace perch {

std::string variable(const char* name, std::string_view fallback = {});

/// 1, true, on or yes, and 0, false, off or no, in any case.
Result<bool> parse_switch(const std::string& value);

/// False when unset, or not a switch's value.
bool variable_is_on(const char* name);

/// Names a variable whose value compile_options_from_environment would have to ignore.
Result<> check_compile_variables();

/// This CPU's level and cache class, with PERCH_GPU_ARCH, PERCH_LIBDEVICE, PERCH_FORCE and PERCH_EXACT_MATH.
/// Every client starts from these, so that all of them arrive at the same key.
CompileOptions compile_options_from_environment();

/// The form that CompileOptions::libdevice needs: perchd has another working directory.
std::string libdevice_option(const std::string& path_or_none);

/// A copy of the environment as NAME=VALUE, which later changes by other threads cannot disturb.
std::vector<std::string> copy_environment();

/// Replaces a variable in such a copy. An empty value removes it.
void set_variable(std::vector<std::string>& environment, std::string_view name, std::string_view value);

} // namespace perch
