#pragma once

#include "client/api/json.h"
#include "client/api/module.h"

#include <span>

namespace perch {

/// Writes "kernels", if any hand-written kernel of these modules has been launched.
void describe_hand_written(JsonWriter& json, std::span<const std::shared_ptr<Module>> modules);

} // namespace perch
