#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Makes the parameters of a nest that was just lifted constants. Its guard then passes only those values.
void specialise(Nest& nest, llvm::ArrayRef<std::int64_t> values);

} // namespace perch::compiler
