#pragma once

#include "cache/writer.h"

#include <thread>

namespace perch {

/// Calls CacheWriter::maintain for as long as it lives, and logs what comes of it. It has a thread of its
/// own, because a migration or a checkpoint can take seconds, and callers must be accepted meanwhile.
class Housekeeper {
public:
  explicit Housekeeper(CacheWriter& cache);

private:
  std::jthread thread_;
};

} // namespace perch
