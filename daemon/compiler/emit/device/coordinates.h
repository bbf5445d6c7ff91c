// The names under which a tiled kernel binds its coordinates, each with a number for the dimension.
#pragma once

#include "daemon/compiler/emit/device/function.h"

namespace perch::compiler {

/// The letters for the variables t and s of an Affine.
struct Origin {
  char point;
  char step;
};

inline constexpr Origin of_tile{'o', 'q'};     // The tile's first point, and the chunk's first step.
inline constexpr Origin of_thread{'t', 's'};   // The thread's first point, and the step that it is at.
inline constexpr Origin within_tile{'l', 'r'}; // The second less the first.
inline constexpr Origin of_instance{'u', 'w'}; // Those of the instance that is being tested.

Integer evaluate(DeviceFunction& f, const Affine& function, Origin origin);

/// The same as a function on a set.
isl::pw_aff function_on(const isl::set& domain, const Variables& variables, const Affine& function,
                        Origin origin);

/// Keeps the elements whose `dimension` is at least `start` and less than `length` beyond it.
isl::set within(const isl::set& set, unsigned dimension, const isl::pw_aff& start, long length);
isl::set within(const isl::set& set, unsigned dimension, char letter, unsigned number, long length);

} // namespace perch::compiler
