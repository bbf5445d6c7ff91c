// The artifact that these tests load, and the types of its functions.
#pragma once

#include "proto/artifact.h"

namespace perch::sample {

/// to[i] = from[i] * factor, where `factor` is an import. For each element it claims this much work, so that
/// a call over a few thousand is worth a GPU.
using Scale = void(long n, double* to, const double* from);
inline constexpr double claimed_operations = 1e4;

/// One launch for each step, over a block that starts at a[1][1].
inline void add_to_block(long steps, long rows, long columns, long pitch, double* a) {
  for (long step = 0; step < steps; ++step)
    for (long i = 1; i <= rows; ++i)
      for (long j = 1; j <= columns; ++j)
        a[i * pitch + j] = 2 * a[i * pitch + j] + static_cast<double>(i);
}
using AddToBlock = decltype(add_to_block);

/// if (wanted[i]) to[i] = from[i]
using CopyWanted = void(long n, double* to, const char* wanted, const double* from);

struct Record {
  int tag;
  float speed;
  double position;
};

/// records[i].position += records[i].speed
using Advance = void(long n, Record* records);

/// The address that an import was given: factor, labs or optional.
using ImportAt = void*(long index);

/// Two kernels, each of which has an input of its own and completes an output.
inline void chain(long n, const double* a, double* b, const double* c, double* d) {
  for (long i = 0; i < n; ++i)
    b[i] = a[i] + a[i];
  for (long i = 0; i < n; ++i)
    d[i] = b[i] + c[i];
}
using Chain = decltype(chain);

Artifact artifact();
Artifact artifact_with_chain();

/// Replaces the one occurrence of `from` in a region's PTX.
void edit_ptx(Artifact& artifact, std::string_view function, std::string_view from, std::string_view to);

} // namespace perch::sample
