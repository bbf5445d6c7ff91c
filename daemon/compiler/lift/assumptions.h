// The parameters for which the model is exact.
#pragma once

#include "daemon/compiler/detect/detect.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

class Lifter;

/// Sets Nest::required, Nest::excluded and Nest::context.
void lift_assumptions(Lifter& lifter, const Candidate& candidate);

/// Makes the guard refuse these parameters too.
void exclude(Nest& nest, const isl::set& parameters);

/// Once the wrapping cases are simplified away, the ranges of types are dead weight in Nest::context.
void drop_large_constraints(Nest& nest);

} // namespace perch::compiler
