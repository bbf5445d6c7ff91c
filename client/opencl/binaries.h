// Programs that an OpenCL driver has built, kept across processes in the folder `opencl` of the cache
// directory. Each is a sealed file under its key. It is all best effort: what cannot be read is built again.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace perch::opencl {

struct DeviceFacts;

struct Binaries {
  std::string cache_directory;
  std::uint64_t most_bytes = 0; // Of all files together.
};

std::string binary_key(const std::string& source, const std::string& options, const DeviceFacts& device);

/// A binary is code, so nothing is read from a directory that a stranger can write to.
std::optional<std::string> find_binary(const Binaries& binaries, const std::string& key);

/// Makes the folder if need be, but never the cache directory.
bool can_store(const Binaries& binaries);

/// Then removes the least recently used ones beyond the limit.
void store_binary(const Binaries& binaries, const std::string& key, const std::string& binary);

void remove_binaries(const std::string& cache_directory);

} // namespace perch::opencl
