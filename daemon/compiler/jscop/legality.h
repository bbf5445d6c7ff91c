// Whether an order that the user gave computes what the source does, and if not, an example.
#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/jscop/notation.h"
#include "daemon/compiler/jscop/times.h"

namespace perch::compiler::jscop {

/// "gemm.c:14", or empty.
std::string location_of(const Site& site, const Statement& statement);

/// Each instance must have one time, which generated code can count to.
Result<> check_function(const Nest& nest, const Notation& notation, const Statement& statement,
                        const isl::map& times);

/// A tie breaks nothing, since it is settled in source order.
Result<> check_dependences(const Nest& nest, const Site& site, const Notation& notation,
                           const Dependences& dependences, const Times& times);

/// A legal schedule may reorder the updates of a reduction. Then `order` must follow it, because later stages
/// take two instances to be independent when no chain of `order` joins them within one loop.
void adopt_order(Nest& nest, Dependences& dependences, const isl::schedule& schedule);

} // namespace perch::compiler::jscop
