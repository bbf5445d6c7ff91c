// Small files that a client writes in the cache directory itself. Each is a BLAKE2b hash, and then the
// message that it is the hash of. It is replaced whole, so a reader needs no lock.
#pragma once

#include <optional>
#include <string>

namespace perch {

/// Nothing if the file is missing, too large or corrupt, or its directory is not to be trusted.
std::optional<std::string> read_sealed(const std::string& directory, const std::string& name,
                                       std::size_t most_bytes);

/// Nothing happens if it cannot be written.
void write_sealed(const std::string& directory, const std::string& name, const std::string& message);

} // namespace perch
