// `perch completion`, and the man pages that the build makes. `parsed` is what CLI11 knows.
#pragma once

#include "cli/manual/completion.h"

namespace perch::cli {

Result<> print_completion(manual::Command parsed, const std::string& shell);
Result<> write_man_pages(manual::Command parsed, const std::string& folder);

} // namespace perch::cli
