// The runtime's half of a region's guard. Generated code checks the nest's own assumptions.
#pragma once

#include "client/runtime/array.h"
#include "client/runtime/fallback.h"

#include <optional>

namespace perch {

/// A GPU rounds to nearest, keeps subnormals and never traps. Whether this thread does the same.
bool floating_point_mode_is_default();

/// Whether some floating-point exception would raise a signal on this thread. The CPU code raises some that
/// the original does not, as on the padding of a packed panel.
bool floating_point_traps();

/// Says why the arrays cannot be mirrored on a device, if so: an address overflows, or a byte that is written
/// also belongs to another array, or to another element of its own.
std::optional<Fallback> check_arrays(const RegionInfo& region, const abi::Array* arrays);

} // namespace perch
