#pragma once

#include "client/guest/shield.h"
#include "perch/perch.h"

#include <string>
#include <string_view>

namespace perch {

/// Stores this thread's last error, as one line, and returns `status`.
perch_status fail(perch_status status, std::string_view message) noexcept;

/// The body of a function of the C API.
perch_status entry(const auto& work) noexcept {
  return shielded(work, [] { return fail(PERCH_SYSTEM_ERROR, "out of memory"); });
}

inline perch_status null_argument(const char* function) {
  return fail(PERCH_INVALID_ARGUMENT, std::string(function) + " was given a null pointer");
}

} // namespace perch
