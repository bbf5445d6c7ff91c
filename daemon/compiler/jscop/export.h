#pragma once

#include "daemon/compiler/jscop/file.h"
#include "daemon/compiler/jscop/notation.h"

namespace perch::compiler::jscop {

/// "gemm:1-3": the nest's loops, as `perch explain` numbers them. If all were inlined, "gemm:1-3 in main", or
/// just "main" where nothing is known of them.
std::string name_of(const llvm::Function& function, llvm::ArrayRef<std::optional<LoopTag>> loops,
                    const Remarks& remarks);

/// The accesses that a file lists: all that ever happen.
std::vector<const Access*> listed_accesses(const Statement& statement);

/// All but the name and the location.
Scop to_scop(const Nest& nest, const Site& site, const isl::schedule& schedule);

} // namespace perch::compiler::jscop
