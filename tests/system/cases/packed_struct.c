// expect: offload
// With records of 13 bytes, no placement on the device aligns every field.
#include "case.h"

struct __attribute__((packed)) Record {
  char kind;
  uint64_t total;
  uint32_t step;
};

KERNEL void kernel(int n, struct Record* records) {
  for (int i = 0; i < n; i++)
    records[i].total += (uint64_t)records[i].step * records[i].kind;
}

int main(void) {
  struct Record* records = random_bytes(210 * sizeof *records);
  kernel(210, records);
  PRINT(records, 210);
}
