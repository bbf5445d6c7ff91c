#pragma once

#include <string>

namespace perch {

/// From now on `variable` asks this, which gives "" for one that is unset, and never calls getenv.
void take_variables_from(std::string (*source)(const char* name));

} // namespace perch
