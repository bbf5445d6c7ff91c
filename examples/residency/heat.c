// Built twice: into the host, and into the IR that the host gives to Perch.
#include "heat.h"

void spread(long n, const float* from, float* to) {
  for (long i = 1; i < n - 1; i++)
    for (long j = 1; j < n - 1; j++)
      to[i * n + j] =
          (from[(i - 1) * n + j] + from[(i + 1) * n + j] + from[i * n + j - 1] + from[i * n + j + 1]) / 4;
}
