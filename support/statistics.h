// Telling a real difference in times from noise.
#pragma once

#include <span>

namespace perch {

/// Of at least one sample.
double median(std::span<const double> samples);

/// Whether `challenger` is at least 3% faster by its median, and faster in nine tenths of all the pairs that
/// the two lists form. That is Mann and Whitney's test: with equal code, five samples of each pass it less
/// than once in 60 tries, and seven less than once in 250. Fewer than five never pass.
bool clearly_faster(std::span<const double> challenger, std::span<const double> incumbent);

} // namespace perch
