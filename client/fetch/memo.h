// The artifacts that this process has seen lately. Any thread may call these.
#pragma once

#include "proto/artifact.h"

#include <memory>

namespace perch {

/// Null for a miss.
std::shared_ptr<const Artifact> recall(const std::string& name);

/// Forgets the least recently used beyond a limit on their total `bytes`.
void remember(const std::string& name, std::shared_ptr<const Artifact> artifact, std::size_t bytes);

} // namespace perch
