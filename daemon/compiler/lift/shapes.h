// Arrays with rows of constant length reach the nest flat: grid[i][j] is A[90i + j], and a field of an array
// of structs is A[16i + 8]. With their dimensions back, dependences are simpler and transfers are boxes.
#pragma once

#include "daemon/compiler/nest/nest.h"

#include <map>
#include <set>

namespace perch::compiler {

/// For each array, the sizes in bytes of the rows and records that the source gives it.
using DeclaredRows = std::map<unsigned, std::set<long>>;

void note_declared_rows(const llvm::Value& address, const llvm::DataLayout& layout, bool written,
                        std::set<long>& rows);

void recover_dimensions(Nest& nest, const DeclaredRows& declared);

/// The parameters for which some subscript leaves its row. The model is wrong there: it takes two names of
/// one element for two elements.
isl::set out_of_row(const Nest& nest);

} // namespace perch::compiler
