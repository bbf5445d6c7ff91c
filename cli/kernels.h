// What the commands say about a module of hand-written kernels.
#pragma once

#include "proto/device_module.h"

#include <nlohmann/json_fwd.hpp>

namespace perch::cli {

/// Each kernel's parameters, limits and variables, and then each variable.
std::string kernels_text(const DeviceModule& module, const std::string& gpu_arch);

/// Adds "kernels" and "variables".
void add_kernels_json(const DeviceModule& module, nlohmann::ordered_json& json);

} // namespace perch::cli
