// Stage 5: which instances of the statements must stay in order.
#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

struct Dependences {
  isl::union_map order;   // { S0[i] -> S1[j] }: S0[i] must come first.
  isl::union_map live_in; // { S0[i] -> A1[i] }: reads that may see a value from before the nest.

  /// A schedule that keeps only this order gives the right result too, if it runs no two `commuting`
  /// instances at the same time. Where there is no Update, it is `order`.
  isl::union_map relaxed;
  /// Every two instances that update the same element and that `relaxed` leaves free, in either order.
  isl::union_map commuting;
};

/// First gives each scalar a copy for every iteration that does not share it, which changes the nest.
Dependences analyse(Nest& nest);

/// From each write to the reads that see its value, when all the writes are certain.
isl::union_map value_flow(const isl::union_map& writes, const isl::union_map& reads,
                          const isl::schedule& order);

} // namespace perch::compiler
