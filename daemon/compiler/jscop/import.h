#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/jscop/file.h"
#include "daemon/compiler/lift/site.h"

namespace perch::compiler::jscop {

/// Says how the file's statements, context, domains or accesses differ from the nest's.
Result<> check_same_nest(const Nest& nest, const Site& site, const Scop& scop);

/// Sets Nest::imported, if the schedules are legal. `scop` has passed check_same_nest.
Result<> import_schedules(Nest& nest, const Site& site, Dependences& dependences, const Scop& scop);

} // namespace perch::compiler::jscop
