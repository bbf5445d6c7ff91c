// Stage 5: which instances of the statements must stay in order.
#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/nest.h"
#include "proto/request.h"

namespace perch::compiler {

struct Dependences {
  isl::union_map order;   // { S0[i] -> S1[j] }: S0[i] must come first.
  isl::union_map live_in; // { S0[i] -> A1[i] }: reads that may see a value from before the nest.

  /// A schedule that keeps only this order gives the right result too, if it runs no two `commuting`
  /// instances at the same time. Where there is no Update, it is `order`.
  isl::union_map relaxed;
  /// Every two instances that update the same element and that `relaxed` leaves free, in either order.
  isl::union_map commuting;
  isl::union_map without_alarm; // `order`, for code in which each thread has an alarm of its own.
};

/// First changes the nest, so that fewer instances depend on each other: it gives private variables a copy
/// for each iteration, and makes each accumulator one array. That may add and remove statements, and add
/// arrays and loops, to the site too, after those that there are. It also fills in Statement::updates.
Dependences analyse(Nest& nest, Site& site, const CompileOptions& options);

std::string describe(const Dependences& dependences);

/// From each write to the reads that see its value, when all the writes are certain.
isl::union_map value_flow(const isl::union_map& writes, const isl::union_map& reads,
                          const isl::schedule& order);

} // namespace perch::compiler
