// Stage 4: copies one of Polly's models into a nest. No later stage sees Polly's classes.
#pragma once

#include "daemon/compiler/detect/detect.h"
#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

struct Lifted {
  Nest nest;
  Site site;
};

/// Leaves the function unchanged.
Lifted lift(const Candidate& candidate, polly::Scop& scop);

} // namespace perch::compiler
