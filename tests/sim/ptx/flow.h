#pragma once

#include "tests/sim/ptx/program.h"

namespace perch::sim {

/// Marks the starts of basic blocks and ranks the instructions, so that a join ranks after the arms that lead
/// to it and the code after a loop ranks after all of the loop, wherever the text puts them. A warp that
/// always runs its lowest-ranked lanes first then reconverges at the first instruction that they share.
void rank_instructions(Function& function);

} // namespace perch::sim
