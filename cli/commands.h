// The commands of `perch`, one file each. A command prints its answer, and returns an error for main to
// print.
#pragma once

#include "cli/fetch.h"

namespace perch::cli {

/// Replaces this process with perch-run, so it returns only the reason why that failed. `arguments` is the
/// null-terminated rest of argv, starting at the word "run".
std::string run(char** arguments);

/// An empty `output`, or "-", is standard output.
Result<> compile(ModuleRequest request, const std::string& emit, const std::string& output);
Result<> explain(const ModuleRequest& request, bool as_json);
Result<> explain_miss(const ModuleRequest& request, bool as_json);

Result<> status(bool json);
Result<> stop();
Result<> doctor();

} // namespace perch::cli
