// The CPU's code works in place, so it must know before its first store that no probed read (nest/helpers.h)
// meets what the nest writes. The *trial* finds that out: it follows the same plan with only what the probes
// need, and writes nothing but scratch.
//
// It stops at the first read that would see a wrong value, so it reads only what the original does. It must
// run a helper's loop to its end, and so keeps the result in a *memo*, which spares the real run that loop.
#pragma once

#include "daemon/compiler/cpu/model.h"

namespace perch::compiler::cpu {

class Frame;
struct Output;
struct Node;

/// Inlines the units' helpers. If they have probes, it first gives the units their part in the trial.
void settle_helpers(Model& model);

/// CpuCode::trial.
llvm::Function* emit_trial(Output& output, const Node& root);

/// Returns from the frame's function if a probe has failed, on any thread.
void stop_if_failed(Frame& frame);

/// Writes the probes' tests, once the statements have been inlined.
void lower_probes(Frame& frame);

} // namespace perch::compiler::cpu
