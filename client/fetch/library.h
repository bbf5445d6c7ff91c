#pragma once

#include "support/result.h"

#include <memory>
#include <string_view>

namespace perch {

struct Unload {
  void operator()(void* handle) const noexcept;
};

/// A handle from dlopen.
using Library = std::unique_ptr<void, Unload>;

/// Loads a shared object from memory, as a new copy with its own data. The bytes must have passed their
/// checksum: a truncated object kills the process. Leaves no descriptor open.
Result<Library> load_library(std::string_view image);

} // namespace perch
