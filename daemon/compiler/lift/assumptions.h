// The parameters for which the model is exact.
#pragma once

#include "daemon/compiler/detect/detect.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

class Lifter;

/// Sets Nest::required, Nest::excluded and Nest::context.
void lift_assumptions(Lifter& lifter, const Candidate& candidate);

/// The test ahead of a rotated loop may lie outside the region, or load a bound of its own. The model then
/// has a first iteration that runs whatever the bound, and that piece ruins the code. This makes the guard
/// check that the loop's own test allows it. It returns a set that holds the loop's iterations and joins the
/// pieces.
isl::set assume_tested_first(Lifter& lifter, const llvm::Loop& outermost);

/// Makes the guard refuse these parameters too.
void exclude(Nest& nest, const isl::set& parameters);

/// Once the wrapping cases are simplified away, the ranges of types are dead weight in Nest::context.
void drop_large_constraints(Nest& nest);

} // namespace perch::compiler
