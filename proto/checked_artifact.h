#pragma once

#include "proto/artifact.h"

namespace perch {

/// decode_artifact, for bytes that have just passed a checksum of their own, as a row of the cache has.
Result<Artifact> decode_checked_artifact(std::string_view bytes);

} // namespace perch
