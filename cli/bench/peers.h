// What a host could do in Perch's place. A failure here only leaves that peer out.
#pragma once

#include "cli/bench/lab.h"

namespace perch::cli {

/// Optimising with Polly and generating code, as a JIT would in its own process: clang's time for the module,
/// less its time for an empty one.
Result<Sample> time_polly(const Lab& lab, const std::string& module_file);

/// ccache takes no IR, so it is given a C file as large as the module. It gives the command that then hits.
Result<Command> fill_ccache(const Lab& lab, std::size_t module_bytes);
Result<Sample> time_ccache(const Lab& lab, const Command& command);

} // namespace perch::cli
