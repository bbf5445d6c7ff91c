// Arrays whose caller picks a stride for each dimension: NumPy's views, Fortran's assumed-shape arrays,
// images with a pitch in bytes. Nothing is assumed of those strides. The runtime checks that no two written
// elements meet, and gives the CPU code a dense copy if the last stride is not the element's size.
#pragma once

#include "daemon/compiler/lift/terms.h"

namespace perch::compiler {

/// The distance between neighbours along one dimension is bytes * sizes.
struct Stride {
  long bytes = 0;
  Sizes sizes;
};

/// False if the addresses are better read as rows within rows.
bool has_free_strides(polly::Scop& scop, const Addresses& addresses, long element_size);

/// Sorts the accesses, by their positions, into arrays. Those to memory that is only read are one array only
/// if they walk it alike: one box around u[:-2] and u[2:] would be the product of theirs.
std::vector<std::vector<unsigned>>
find_views(polly::Scop& scop, llvm::ArrayRef<polly::MemoryAccess*> accesses, const Addresses& addresses);

struct FreeStrides {
  std::vector<Stride> strides; // Outermost first.
  std::vector<Term> offset;    // From the base pointer to subscript zero.
};

/// Leaves in each address only terms that belong to one of the strides. `wide` tells that some access covers
/// several elements, which then need a dimension of their own.
FreeStrides find_free_strides(polly::Scop& scop, Addresses& addresses, long element_size, bool wide);

} // namespace perch::compiler
