// A nest, as the CPU's planner sees it.
//
// A nest's iterators all count from zero, so `for (j = i; ...) a[j]` reads a[i + j]. The model counts along
// *axes* instead, which are shifted to where the subscripts are simplest. That keeps the order of instances.
#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/cpu/machine.h"
#include "daemon/compiler/map/affine.h"

#include <set>

namespace perch::compiler::cpu {

/// How far an access moves for one step along an axis.
enum class Stride { none, unit, near, far };

/// A statement, over its axes and with a function of its own.
struct Unit : Statement {
  std::vector<isl::pw_aff> iterators;       // The nest's, from the axes.
  std::vector<unsigned> used;               // The accesses that have instances, but for the alarm's.
  std::vector<std::vector<Stride>> strides; // By access and axis.
  std::vector<double> trips;                // Of each axis, at most.
  unsigned axes = 0; // Those that the planner orders. The rest are short loops, which LLVM unrolls.
  llvm::Function* trial = nullptr; // Its part in the trial, if any.
  long memo_bytes = 0;             // For each instance. With a trial, both functions take their address last.
  bool alarms = false;
};

struct Model {
  const Nest& nest;
  const CompileOptions& options;
  Machine machine;
  std::vector<Unit> units; // Parallels Nest::statements.
  isl::union_map order;    // As in Dependences.
  isl::union_map relaxed;
  isl::schedule source_order;
  isl::schedule imported; // As in Nest.
  bool exact = true;      // As in CpuCode.
  bool has_trial = false;
  std::set<unsigned> tried; // The scratch arrays that the trial needs.
};

/// The units' functions go into `module`.
Model model_of(const Nest& nest, const Dependences& dependences, const CompileOptions& options,
               llvm::Module& module);

/// The sum of factors[d] times dimension d of the space.
isl::aff linear(const isl::space& space, llvm::ArrayRef<long> factors, long constant = 0);

/// The function's only piece, if it has one, and that needs no division.
std::optional<isl::aff> as_affine(const isl::pw_aff& function);

bool involves(const isl::pw_aff& function, unsigned axis);

} // namespace perch::compiler::cpu
