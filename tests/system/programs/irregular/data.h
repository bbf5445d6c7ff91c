// test_irregular.py reads the line above each kernel:
//
//   both          Every call runs in parallel, on either route.
//   cpu           Every call runs on the CPU's threads. The GPU is declined.
//   overlap N     But N calls read what they write, and run the original.
//   unreadable N  And N cannot send all that they might read to the GPU.
//   regions N     The function has that many on the GPU.
//   says "TEXT"   The remark on one of its loops holds the text.
#pragma once

#include "../cpu/shapes.h"

/// From 0 to `limit` - 1.
HELPER int* indices(long count, int limit) {
  volatile int* values = (int*)ints(count);
  for (long i = 0; i < count; i++)
    values[i] = (int)(random_bits() % (unsigned)limit);
  return (int*)values;
}

/// Where each of `rows` rows starts, and where the last ends. Some are empty.
HELPER int* row_starts(int rows) {
  volatile int* starts = indices(rows + 1, 9);
  for (int i = 1; i <= rows; i++)
    starts[i] += starts[i - 1];
  return (int*)starts;
}
