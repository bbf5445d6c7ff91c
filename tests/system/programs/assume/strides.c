// Views with a stride in bytes for each dimension, in every layout that slicing and transposing can give.
#include "../../cases/case.h"

enum { side = 44, n = 20, layouts = 6 };

#define AT(name, i, j) (*(double*)((char*)(name) + ((i) * name##_down + (j) * name##_across)))
#define VIEW(name) double *name, long name##_down, long name##_across

KERNEL void stencil(long size, VIEW(a), VIEW(b)) {
  for (long i = 1; i < size; i++)
    for (long j = 0; j < size - 1; j++)
      AT(b, i, j) = AT(a, 0, j) + AT(a, i - 1, j) - 2 * AT(a, i, j + 1);
}

KERNEL void triangle(long size, VIEW(a), VIEW(b)) {
  for (long i = 0; i < size; i++)
    for (long j = 0; j <= i; j++)
      for (long k = 0; k < size; k++)
        AT(b, i, j) += AT(a, i, k) * AT(a, k, j);
}

KERNEL void columns(long size, VIEW(a), VIEW(b)) {
  for (long i = 0; i < size; i++)
    AT(b, i, 1) = AT(a, i, 0) + AT(a, i, 1) * AT(a, i, 2);
}

// Two slices of one array, with strides that the compiler cannot tell are equal.
KERNEL void slices(long size, VIEW(a), long offset, long down, long across, VIEW(b)) {
  for (long i = 0; i < size; i++)
    for (long j = 0; j < size; j++)
      AT(b, i, j) = AT(a, i, j) + *(double*)((char*)a + offset + i * down + j * across);
}

KERNEL void pitched(long size, char* image, long pitch) {
  for (long y = 0; y < size; y++)
    for (long x = 0; x < size; x++)
      ((double*)(image + y * pitch))[x] += (double)(x - y);
}

KERNEL void overlapping(long size, VIEW(b)) {
  for (long i = 0; i < size; i++)
    for (long j = 0; j < size; j++)
      AT(b, i, j) = AT(b, i, j) / 2 + (double)j;
}

struct Layout {
  long first, down, across; // In elements.
};

int main(void) {
  const struct Layout all[layouts] = {
      {side + 1, side, 1},          {2, 1, side}, {0, 2 * side, 2}, {side * side - 1, -side, -1},
      {side - 1, 2 * side - 1, -2}, {7, 0, 0}};
  void (*kernels[])(long, double*, long, long, double*, long, long) = {stencil, triangle, columns};
  double* a = random_doubles(side * side);
  double* b = random_doubles(side * side);
  for (int k = 0; k < 3; k++)
    for (int i = 0; i < layouts; i++) {
      struct Layout from = all[i];
      struct Layout to = all[(i + 1) % (layouts - 1)];
      kernels[k](n, a + from.first, 8 * from.down, 8 * from.across, b + to.first, 8 * to.down, 8 * to.across);
      PRINT(b, side * side);
    }
  slices(n, a, 8 * side, 8, 16 * side, 8 * side, 8, b, 8 * side, 8);
  pitched(n, (char*)b, 8 * side);
  overlapping(n, b, 8, 16);
  PRINT(b, side * side);
}
