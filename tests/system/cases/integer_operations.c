// expect: offload
// Division, shifts and conversions at every width and signedness.
#include "case.h"

KERNEL void kernel(int n, int8_t* bytes, uint16_t* halves, int64_t* wide, float* real, const uint64_t* x) {
  for (int i = 0; i < n; i++) {
    uint64_t u = x[i];
    int64_t s = (int64_t)u;
    bytes[i] = (int8_t)(bytes[i] / 3 + (bytes[i] >> 2) + (uint8_t)u % 7);
    halves[i] =
        (uint16_t)((halves[i] << 5 | halves[i] >> 11) + __builtin_popcountll(u) + __builtin_clzll(u | 1));
    wide[i] = s / (i + 2) ^ s % 1000003 ^ s >> (i & 63) ^ (int64_t)(u / (uint32_t)(u >> 7 | 1)) ^
              (int64_t)__builtin_bswap64(u) ^ (int64_t)(real[i] * 1e15F);
    real[i] = (float)u + (float)(int32_t)u;
  }
}

int main(void) {
  int8_t* bytes = random_bytes(300);
  uint16_t* halves = random_bytes(600);
  int64_t* wide = random_bytes(2400);
  float* real = random_floats(300);
  kernel(300, bytes, halves, wide, real, random_bytes(2400));
  PRINT(bytes, 300);
  PRINT(halves, 300);
  PRINT(wide, 300);
  PRINT(real, 300);
}
