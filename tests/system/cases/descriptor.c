// expect: offload
// Sizes and pointers come from structs, as array languages pass them.
#include "case.h"

struct Matrix {
  long rows, columns;
  double* data;
};

KERNEL void kernel(struct Matrix* out, const struct Matrix* in) {
  for (long i = 0; i < out->rows; i++)
    for (long j = 0; j < out->columns; j++)
      out->data[i * out->columns + j] = in->data[j * in->columns + i] * 3;
}

int main(void) {
  struct Matrix out = {23, 34, random_doubles(23 * 34)}, in = {34, 23, random_doubles(23 * 34)};
  struct Matrix no_rows = {0, 34, NULL}, no_columns = {23, 0, NULL};
  kernel(&out, &in);
  kernel(&no_rows, NULL);
  kernel(&no_columns, NULL);
  PRINT(out.data, 23 * 34);
}
