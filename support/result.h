#pragma once

#include <tl/expected.hpp>

#include <string>
#include <utility>

namespace perch {

/// A value, or one line that names why there is none.
template <typename T = void>
using Result = tl::expected<T, std::string>;

inline tl::unexpected<std::string> failure(std::string cause) {
  return tl::unexpected<std::string>(std::move(cause));
}

} // namespace perch
