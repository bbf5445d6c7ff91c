#pragma once

#include "daemon/compiler/analyse/analyse.h"

namespace perch::compiler {

/// Rewords a decline of a sequential nest so that it names the variable that is to blame, if one is found.
Decline blame_variable(Decline why, const Nest& nest, const Site& site, const Dependences& dependences);

} // namespace perch::compiler
