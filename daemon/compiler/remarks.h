#pragma once

#include "daemon/compiler/nest/decline.h"
#include "proto/artifact.h"

#include <optional>
#include <vector>

namespace llvm {
class Function;
class Loop;
} // namespace llvm

namespace perch::compiler {

/// Names a loop of the module as it was read. Copies made by inlining share it.
using LoopTag = unsigned;

/// Nothing for a loop that normalising created.
std::optional<LoopTag> tag_of(const llvm::Loop& loop);

enum class Route { gpu, cpu };

/// What became of each source loop.
class Remarks {
public:
  /// Tags the function's loops, and tells whether it has any.
  bool tag_loops(llvm::Function& function);

  /// `where` is the function being compiled. A loop's own function has the last word on why it was declined,
  /// and a route counts as taken if any copy of the loop takes it.
  void declined(LoopTag loop, const llvm::Function& where, Route route, const Decline& why);
  void taken(LoopTag loop, const llvm::Function& where, Route route, const std::string& how);

  const Remark& operator[](LoopTag loop) const { return remarks_[loop]; }
  const std::vector<Remark>& all() const { return remarks_; }

private:
  std::vector<Remark> remarks_;
};

} // namespace perch::compiler
