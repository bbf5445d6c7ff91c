// Names for a nest that do not depend on where it stands. Both want the nest as it was lifted.
#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// RegionInfo::nest. Tunings are stored under it, so a change here loses everybody's.
std::string nest_hash(const Nest& nest);

/// RegionInfo::site. It leaves out nothing that could change what a call of the region does.
std::string site_hash(const Nest& nest, const Site& site);

} // namespace perch::compiler
