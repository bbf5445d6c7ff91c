#pragma once

namespace perch::compiler {

class Lifter;

/// Makes the guard check that each of Delinearised::ranges fits its type. Such a bound multiplies parameters,
/// so it is code in Site::bind and not a set.
void check_index_ranges(Lifter& lifter);

} // namespace perch::compiler
