// expect: offload, max launches 4, max bytes to device 19200
// The intermediate matrix is made on the device, so only the three inputs are sent.
#include "case.h"

enum { size = 40 };

KERNEL void kernel(float out[size][size], float between[size][size], float a[size][size], float b[size][size],
                   float c[size][size]) {
  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++) {
      between[i][j] = 0;
      for (int k = 0; k < size; k++)
        between[i][j] += a[i][k] * b[k][j];
    }
  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++) {
      out[i][j] = 0;
      for (int k = 0; k < size; k++)
        out[i][j] += between[k][i] * c[k][j];
    }
}

int main(void) {
  int count = size * size;
  float *out = random_floats(count), *between = random_floats(count);
  kernel((void*)out, (void*)between, (void*)random_floats(count), (void*)random_floats(count),
         (void*)random_floats(count));
  PRINT(out, count);
  PRINT(between, count);
}
