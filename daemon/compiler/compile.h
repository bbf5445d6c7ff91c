#pragma once

#include "daemon/compiler/reuse/parts.h"
#include "daemon/compiler/target.h"
#include "proto/artifact.h"
#include "proto/tuning.h"

#include <array>

namespace perch::compiler {

inline constexpr std::array<std::string_view, 10> stage_names = {
    "read", "normalise", "detect", "lift", "analyse", "schedule", "map", "cpu", "emit", "package"};

/// In place of a stage's name: how long each stage takes.
inline constexpr std::string_view dump_times = "times";

/// A failure means that the request is at fault. A fault of Perch's or the machine's is an exception.
/// The result of the stage named by `dump` goes to standard error.
Result<Artifact> compile(std::string_view module, const Target& target, std::span<const Tuning> tunings,
                         Parts& parts, std::string_view dump = {});

} // namespace perch::compiler
