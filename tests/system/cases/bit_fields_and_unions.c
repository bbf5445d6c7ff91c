// expect: right
// Memory that is written as one type and read as another.
#include "case.h"

union Word {
  float real;
  uint32_t bits;
  unsigned char bytes[4];
};
struct Flags {
  unsigned low : 3, middle : 9, high : 4;
};

KERNEL void kernel(int n, union Word* words, struct Flags* flags) {
  for (int i = 0; i < n; i++) {
    words[i].real *= 3;
    words[i].bytes[0] ^= words[i].bytes[2];
    flags[i].middle = words[i].bits >> 3;
  }
}

int main(void) {
  float* words = random_floats(260);
  struct Flags* flags = random_bytes(260 * sizeof *flags);
  kernel(260, (void*)words, flags);
  PRINT(words, 260);
  PRINT(flags, 260);
}
