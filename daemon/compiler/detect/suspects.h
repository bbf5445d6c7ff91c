#pragma once

#include "daemon/compiler/detect/detect.h"

namespace perch::compiler {

/// Those of a candidate's outermost loops that are likely to cost the others a route, or none if all are. At
/// first these are the ones with indirect reads, which no GPU takes. Once the candidate has been declined,
/// they are also those with a running value, a call or a type that a GPU may lack.
std::vector<const llvm::Loop*> find_suspects(const Candidate& candidate, llvm::ScalarEvolution& evolution,
                                             bool declined);

} // namespace perch::compiler
