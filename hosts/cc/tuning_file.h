#pragma once

#include "proto/tuning.h"

namespace perch::cc {

/// Reads what `perch tune --list --json` wrote. Only the winners are kept, and only what shapes their code.
Result<TuningChange> read_tuning_file(const std::string& path);

} // namespace perch::cc
