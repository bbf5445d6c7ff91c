// Between isl's schedule trees and jscop's form, which gives each instance a vector of times.
#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler::jscop {

/// { S0[i, j] -> [j, 0, i] } for each of Nest::statements. Instances run in the order of their vectors.
using Times = std::vector<isl::map>;

Times times_of(const Nest& nest, const isl::schedule& schedule);

/// Gives all the vectors the same length, with zeros at the end.
void pad(Times& times);

/// Instances with the same time run in source order. A dimension that is a constant for each statement
/// becomes a sequence, one that orders nothing is left out, and any other becomes a band.
/// Each map must be a function on its statement's domain, within the nest's context.
isl::schedule tree_of(const Nest& nest, const Times& times);

} // namespace perch::compiler::jscop
