// Stages 5 to 8 as a function of a nest alone, whose results are kept as parts.
//
// Two rules make that safe. The stages are shown nothing that is not in the key. And what they make always
// goes through the bytes of a part, so a compile that finds the part cannot differ from one that makes it.
#pragma once

#include "daemon/compiler/reuse/codec.h"
#include "daemon/compiler/routes.h"

namespace perch::compiler {

/// Adds values that may hold isl objects of the nest's. Throws a Decline if they take too long to print.
void add_to_key(Writer& key, const Nest& nest, auto&... values) {
  constexpr unsigned long no_quota = 0;
  const auto add = [&] {
    (walk(values, key), ...);
    return true;
  };
  if (!within_quota(nest.isl.get(), no_quota, add))
    decline_as_too_complex();
}

/// The result of `stages`, which is given the tools to use, and is not run if the part is known. `key` has
/// all that it reads besides those and `lifted`. Afterwards the site has the region's code, and the nest is
/// in no particular state.
Routed find_or_compile(Lifted& lifted, Writer key, unsigned region, const RouteTools& tools,
                       llvm::function_ref<Routed(const RouteTools&)> stages);

} // namespace perch::compiler
