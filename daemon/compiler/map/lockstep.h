// A kernel, seen so that many of its points can run in step.
//
// Each instance has coordinates [h, t, s]: the host loops' counters, its point, and its *step*, which is its
// place in the order within that point. Points do not depend on each other. So a thread may take several
// through the steps together, and a block may load ahead what all its points are about to read. Neither
// changes the order within a point, so neither can change a result.
#pragma once

#include "daemon/compiler/map/affine.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

struct Kernel;
struct Placement;

/// Where the groups of variables start in an Affine: the nest's parameters come first, then h, t and s.
struct Variables {
  unsigned host = 0;
  unsigned point = 0;
  unsigned step = 0;
  unsigned end = 0;

  unsigned dimensions() const { return step - point; }
  unsigned steps() const { return end - step; }
};

/// How one access reaches its element.
struct Reference {
  enum class Way {
    direct,      // The statement's function gets the address.
    moved,       // The kernel loads it before the statement or stores it after, along with other points'.
    cell,        // Lockstep::cells[index]
    accumulator, // Kernel::accumulators[index]
  };
  Way way = Way::direct;
  unsigned index = 0;
  std::vector<Affine> subscripts; // Empty if they are not affine, and then the way is not `moved`.
  bool unchanging = false;        // A read of what no launch of this kernel writes while it runs.
};

/// A statement of the kernel.
struct Member {
  unsigned statement = 0;
  isl::map instance; // { [h, t, s] -> S[i] }
  isl::set steps;    // { [h, s] }: a simple superset of the steps that any point takes.
  std::vector<Affine> iterators;
  std::vector<Reference> references;       // Parallels Statement::accesses.
  std::vector<std::optional<long>> always; // For each dimension of s, its value if it has only one.
};

/// A register of each point: for a scalar, or for an element that the point uses again and again.
struct Cell {
  unsigned array = 0;
  llvm::Type* type = nullptr;
  std::vector<Affine> subscripts; // Empty if the scalar is not in memory at all.
  isl::set loaded;                // { [h, t] }, before the phases of part `first`.
  isl::set stored;                // Likewise, after those of part `last`.
  unsigned first = 0;
  unsigned last = 0;
};

/// One member at one setting of a phase's short loops.
struct ShortStep {
  unsigned member = 0;
  Numbers values; // For all the variables. Zero but for those loops.
};

/// Members whose steps are adjacent once the first `depth` dimensions of s are fixed. What remains is perhaps
/// a long loop, which runs a chunk at a time, around loops so short that they can be written out.
struct Phase {
  unsigned part = 0; // The phases of a part share a loop. Parts follow each other.
  std::vector<unsigned> members;
  unsigned depth = 0;
  bool chunked = false;        // Dimension `depth` of s is a long loop.
  unsigned loops = 0;          // The long loops around its statements, that one included.
  std::vector<ShortStep> body; // In order. A superset of what any point does in one turn of those.
};

struct Lockstep {
  Variables variables;
  std::vector<Member> members;
  std::vector<Cell> cells;
  std::vector<Phase> phases;
  isl::set alive; // { [h, t] }: the points that have an instance.
};

/// Whether the kernel's statements have iterators that are affine in its coordinates.
bool can_lock_step(const Nest& nest, const Kernel& kernel);

/// For a kernel that can.
Lockstep lock_step(const Nest& nest, const Kernel& kernel, llvm::ArrayRef<Placement> placements);

/// { [h, t] -> A[e] }: the elements that each point reaches by this access.
isl::map elements_by_point(const Nest& nest, const Kernel& kernel, const Statement& statement,
                           const Access& access);

} // namespace perch::compiler
