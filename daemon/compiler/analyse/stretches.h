// Where an array is private, and where it pays to make use of that.
#pragma once

#include "daemon/compiler/analyse/analyse.h"

namespace perch::compiler {

/// A loop in which an array is private. A loop's *level* is the number of loops around it.
struct Stretch {
  unsigned array = 0;
  unsigned outer = 0; // The loop's level.

  /// Those around it, itself, and perhaps more within. They hold all of the array's uses in the stretch, and
  /// each iteration of theirs writes for certain whatever it goes on to read, or perhaps to write.
  std::vector<unsigned> loops;

  bool holds(const Statement& statement) const {
    return statement.loops.size() > outer && statement.loops[outer] == loops[outer];
  }
};

/// `by_array` holds the dependences through each array.
std::vector<Stretch> private_stretches(const Nest& nest, llvm::ArrayRef<Dependences> by_array);

/// The levels of the stretch's loops that only private arrays, its own among them, keep sequential. They stop
/// once there are iterations enough, because each multiplies the memory.
std::vector<unsigned> levels_to_free(const Nest& nest, llvm::ArrayRef<Dependences> by_array,
                                     llvm::ArrayRef<Stretch> all, const Stretch& stretch);

} // namespace perch::compiler
