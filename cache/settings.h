#pragma once

#include <cstdint>
#include <string>

namespace perch {

struct CacheSettings {
  std::uint64_t size_limit = std::uint64_t{5} << 30; // Bytes of cache.db. Zero means no limit.
  std::string key_file;                              // As in seal.h. May be empty.
};

} // namespace perch
