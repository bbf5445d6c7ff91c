// The worker's side of proto/part.h.
#pragma once

#include "support/hash.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace perch::compiler {

struct Part {
  std::string bytes;      // Never empty.
  bool repeatable = true; // False if a clock or a crash had a say in it. Then it is not kept.
};

class Parts {
public:
  /// With no daemon: every part is made, and none is kept.
  Parts() = default;

  /// Descriptors that lead from and to perchd.
  Parts(int answers, int questions);

  /// The part whose every input is in `inputs`. The compiler's build and its tools are accounted for here.
  std::string find_or_make(std::string_view kind, const Digest& inputs, llvm::function_ref<Part()> make);

private:
  int answers_ = -1;
  int questions_ = -1;
  std::string build_;
};

} // namespace perch::compiler
