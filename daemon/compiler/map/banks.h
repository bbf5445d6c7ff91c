#pragma once

#include "daemon/compiler/map/variant.h"

namespace perch::compiler {

/// Picks the order of a stage's dimensions in shared memory, their padding, and which thread loads what. It
/// counts the passes over the banks that one warp would need under each, and takes the fewest. Returns false
/// if the phase's reads conflict even so.
bool lay_out(Stage& stage, const Variables& variables, const Phase& phase, const Shape& shape, long depth);

} // namespace perch::compiler
