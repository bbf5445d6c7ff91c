#pragma once

#include "client/api/module.h"

namespace perch {

/// The JSON of each hand-written kernel that has been launched.
std::vector<std::string> describe_hand_written(const Module& module);

} // namespace perch
