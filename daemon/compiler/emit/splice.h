#pragma once

#include "daemon/compiler/lift/site.h"

namespace perch::compiler {

/// Moves Site::code into the site's module, and calls `region` from it ahead of the original nest. That stays
/// as it was, and is skipped when another route has done its work.
void splice(Site& site, const llvm::Function& region);

} // namespace perch::compiler
