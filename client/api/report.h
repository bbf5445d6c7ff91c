#pragma once

#include "client/api/module.h"

#include <span>

namespace perch {

/// The JSON of docs/c-api.md, ending in a newline. Any thread may ask while calls are running.
std::string report_on(std::span<const std::shared_ptr<Module>> modules);

/// The JSON of perch_remarks.
std::string remarks_on(const Artifact& artifact);

} // namespace perch
