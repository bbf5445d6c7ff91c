// The C API's structs that start with their own size, and grow at the end.
#pragma once

#include "support/result.h"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace perch {

/// Takes the struct of an older or a newer header, unless that sets a field which this library lacks.
/// `least_size` is that of its first version.
template <typename Struct>
Result<Struct> read_sized(const Struct& given, std::size_t least_size, const char* name) {
  if (given.size < least_size || given.size > 4096)
    return failure(std::string(name) + ".size must be sizeof(" + name + ")");
  const std::string_view bytes(reinterpret_cast<const char*>(&given), given.size);
  if (bytes.find_first_not_of('\0', sizeof(Struct)) != std::string_view::npos)
    return failure(std::string(name) + " sets a field that libperch " PERCH_VERSION " does not have");
  Struct known{};
  std::memcpy(&known, &given, std::min(given.size, sizeof known));
  return known;
}

} // namespace perch
