// expect: offload, max fallbacks 0
// Every integer operator, several to a statement. The ints' sum does not overflow, but partial sums may.
#include "case.h"

KERNEL void kernel(int n, const int* x, const unsigned char* bytes, const short* shorts, long* out) {
  int swing = 0, least = 1 << 30;
  unsigned product = 3, all = ~0U, any = 0, most = 0;
  long parity = 5, balance = 9;
  unsigned char wraps = 250, darkest = 255;
  short peak = -32768;
  for (int i = 0; i < n; i++) {
    swing += (i & 1 ? -2000000000 : 2000000000) + x[i];
    least = x[i] < least ? x[i] : least;
    product *= x[i] | 1;
    all &= x[i] | 0xf0f0;
    any |= x[i] & 0x1234;
    if ((unsigned)x[i] > most)
      most = x[i];
    parity ^= x[i];
    balance = balance + x[i] - bytes[i] + i;
    wraps += bytes[i];
    darkest = darkest < bytes[i] ? darkest : bytes[i];
    if (shorts[i] > peak)
      peak = shorts[i];
  }
  long results[] = {swing, least, product, all, any, most, parity, balance, wraps, darkest, peak};
  memcpy(out, results, sizeof results);
}

int main(void) {
  long out[11];
  for (volatile int n = 3001; n > 100; n /= 7) {
    kernel(n, random_ints(n), random_bytes(n), random_bytes(2 * n), out);
    PRINT(out, 11);
  }
}
