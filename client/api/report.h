#pragma once

#include "client/api/module.h"

#include <span>

namespace perch {

/// The JSON of docs/c-api.md, ending in a newline. Any thread may ask while calls are running.
std::string report_on(std::span<const std::shared_ptr<Module>> modules);

/// A released module that reports as this ready one does now, and has no instance.
std::shared_ptr<Module> stand_in_for(const Module& module);

/// The JSON of perch_remarks.
std::string remarks_on(const Artifact& artifact);

} // namespace perch
