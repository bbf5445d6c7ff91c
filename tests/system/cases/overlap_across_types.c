// expect: offload, fallback "arrays overlap"
// The byte array is the tail of the last element that the loop reads, or the head of the first.
#include "case.h"

KERNEL void kernel(int n, unsigned char* bytes, const uint64_t* words) {
  for (int i = 0; i < n; i++)
    bytes[i] = (unsigned char)(words[i] >> 56) + 1;
}

int main(void) {
  uint64_t* words = random_bytes(300 * sizeof *words);
  kernel(200, (unsigned char*)(words + 200), words);
  kernel(200, (unsigned char*)(words + 200) - 1, words);
  PRINT(words, 300);
  kernel(200, (unsigned char*)words, words + 1);
  PRINT(words, 300);
}
