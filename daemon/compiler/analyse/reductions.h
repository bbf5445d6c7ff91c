#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/analyse/chain.h"

namespace perch::compiler {

/// An Update that has been found, but is not in its statement yet.
struct Reduction {
  unsigned statement = 0;
  Update update;
  Chain chain;
};

/// The updates of one array, whether or not any two of them meet.
std::vector<Reduction> find_reductions(const Nest& nest, unsigned array, const CompileOptions& options);

/// Sets `relaxed` and `commuting` in the dependences through one array, and drops the reductions that this
/// frees nothing for.
void relax(const Nest& nest, unsigned array, std::vector<Reduction>& reductions, Dependences& dependences);

/// Records the update in its statement, whose function it makes fit for partial results.
void adopt(Nest& nest, const Reduction& reduction);

} // namespace perch::compiler
