#pragma once

#include "daemon/compiler/jscop/file.h"
#include "daemon/compiler/jscop/notation.h"

namespace perch::compiler::jscop {

/// "gemm:1-3": the nest's loops, as `perch explain` numbers them. A copy that was inlined adds " in main".
std::string name_of(const llvm::Function& function, const Site& site, const Remarks& remarks);

/// The accesses that a file lists: all that ever happen.
std::vector<const Access*> listed_accesses(const Statement& statement);

/// All but the name and the location.
Scop to_scop(const Nest& nest, const Site& site, const isl::schedule& schedule);

} // namespace perch::compiler::jscop
