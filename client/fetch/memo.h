// The artifacts that this process has seen lately. Any thread may call these.
#pragma once

#include "proto/artifact.h"

#include <memory>

namespace perch {

/// Null for a miss.
std::shared_ptr<const Artifact> recall(const std::string& name);

/// Beyond a small limit on their total `bytes`, an artifact is remembered only while an instance uses it.
void remember(const std::string& name, const std::shared_ptr<const Artifact>& artifact, std::size_t bytes);

} // namespace perch
