#include "scalar.h"

#define DEFINE_KERNEL(name, function)                                                                        \
  KERNEL void name(const samples::U64* __restrict in, samples::U64* __restrict out) {                        \
    const unsigned i = THREAD_INDEX;                                                                         \
    out[i] = function(in[3 * i], in[3 * i + 1], in[3 * i + 2]);                                              \
  }

SCALAR_SAMPLES(DEFINE_KERNEL)
