// Makes a candidate's conditions part of its nest.
#pragma once

#include "daemon/compiler/assume/conditions.h"
#include "daemon/compiler/nest/polyhedra.h"

namespace polly {
class Scop;
} // namespace polly

namespace perch::compiler {

class Lifter;
struct Nest;

/// The parameters for which some clause may fail in some iteration. It may add parameters to the model.
isl::set failing_parameters(polly::Scop& scop, const Conditions& conditions);

/// Adds those parameters, and the fixed conditions, to the guard.
void lift_conditions(Lifter& lifter, const Conditions& conditions, const isl::set& failing);

/// A nest with an alarm runs on past a check that fails, with values that the original never sees. This keeps
/// it from trapping, or declines it. `renumber` must follow.
void prepare_alarm(Nest& nest, bool loops_end);

} // namespace perch::compiler
