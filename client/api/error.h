#pragma once

#include "perch/perch.h"

#include <string_view>

namespace perch {

/// Stores this thread's last error, as one line, and returns `status`.
perch_status fail(perch_status status, std::string_view message) noexcept;

} // namespace perch
