#pragma once

#include "client/api/settings.h"
#include "perch/perch.h"

namespace perch {

/// Takes the struct of an older or a newer header, unless that sets a field which this library lacks.
Result<perch_module_options> read_module_options(const perch_module_options* given);

/// The client's options, with the module's own entry points, choices and schedules.
Result<CompileOptions> compile_options_for(const Settings& settings, const perch_module_options& own);

} // namespace perch
