// A plan for the CPU, for people.
#pragma once

#include "daemon/compiler/cpu/plan.h"
#include "daemon/compiler/map/describe.h"

namespace perch::compiler::cpu {

Description explain(const Model& model, const Site& site, const Node& root);

} // namespace perch::compiler::cpu
