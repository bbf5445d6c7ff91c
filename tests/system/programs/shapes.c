// `shapes NAME N M L` runs one nest of each shape that the GPU's mapper treats in its own way.
#include "../cases/case.h"

KERNEL void product(int n, int m, int l, float c[n][m], const float a[n][l], const float b[l][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      float sum = 0;
      for (int k = 0; k < l; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = 2 * c[i][j] + sum;
    }
}

KERNEL void transpose(int n, int m, float to[m][n], const float from[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      to[j][i] = from[i][j];
}

// The operands and the result are parts of one array, and lie side by side.
KERNEL void corner(int n, int l, float a[n][n]) {
  for (int i = l; i < n; i++)
    for (int j = l; j < n; j++)
      for (int k = 0; k < l; k++)
        a[i][j] -= a[i][k] * a[k][j];
}

// An idle thread must not divide by the zeros that fill a stage's edge.
KERNEL void quotients(int n, int m, int l, int c[n][m], const int a[n][l], const int b[l][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < l; k++)
        c[i][j] = c[i][j] * 3 + a[i][k] / b[k][j];
}

KERNEL void chain(int n, float* x, float* y, float* z) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * 3;
  for (int i = 1; i < n; i++)
    z[i] = y[i] - x[i];
}

KERNEL void neighbours(int n, float* x, float* y, float* z) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * 3;
  for (int i = 1; i < n; i++)
    z[i] = y[i] - y[i - 1];
}

KERNEL void distant(long first, long n, float* x) {
  for (long i = 0; i < n; i++)
    x[first + i] += (float)((first + i) % 1000);
}

KERNEL void rows(int n, int m, const int a[n][m], long* sums) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      sums[i] += a[i][j];
}

KERNEL void fixed(const int* x, int* sum) {
  for (int i = 0; i < 50000; i++)
    *sum += x[i];
}

int main(int count, char** words) {
  const char* name = words[1];
  long first = strtol(words[2], NULL, 10);
  int n = (int)first, m = count > 3 ? (int)strtol(words[3], NULL, 10) : 1,
      l = count > 4 ? (int)strtol(words[4], NULL, 10) : 1;
  long size = strcmp(name, "distant") == 0 ? m : (long)(n + l) * (m + l) + 50000;
  float *x = random_floats(size), *y = random_floats(size), *z = random_floats(size);
  int *p = random_ints(size), *q = random_ints(size), *r = random_ints(size);
  for (volatile int* divisor = r; divisor < r + size; divisor++)
    *divisor |= 1;

  if (strcmp(name, "product") == 0)
    product(n, m, l, (void*)x, (void*)y, (void*)z);
  else if (strcmp(name, "transpose") == 0)
    transpose(n, m, (void*)x, (void*)y);
  else if (strcmp(name, "corner") == 0)
    corner(n, l, (void*)x);
  else if (strcmp(name, "quotients") == 0)
    quotients(n, m, l, (void*)p, (void*)q, (void*)r);
  else if (strcmp(name, "chain") == 0)
    chain(n, x, y, z);
  else if (strcmp(name, "neighbours") == 0)
    neighbours(n, x, y, z);
  else if (strcmp(name, "distant") == 0)
    distant(first, m, (float*)((uintptr_t)x - first * sizeof *x));
  else if (strcmp(name, "rows") == 0)
    rows(n, m, (void*)q, (long*)p);
  else
    fixed(q, p);
  PRINT(x, size);
  PRINT(y, size);
  PRINT(z, size);
  PRINT(p, size);
}
