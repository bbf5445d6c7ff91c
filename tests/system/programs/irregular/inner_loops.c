// Inner loops whose trip counts depend on data.
#include "data.h"

#include <math.h>

// both, says "inside each GPU thread"
KERNEL void mandelbrot(int w, int h, int most, int* out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      double cr = 3.0 * x / w - 2, ci = 2.0 * y / h - 1, zr = 0, zi = 0;
      int n = 0;
      while (n < most && zr * zr + zi * zi < 4) {
        double t = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = t;
        n++;
      }
      out[y * w + x] = n;
    }
}

// both
KERNEL void newton(int n, const double* a, double* root) {
  for (int i = 0; i < n; i++) {
    root[i] = 1;
    for (int step = 0; step < 50; step++) {
      double error = root[i] * root[i] - fabs(a[i]);
      if (fabs(error) < 1e-9)
        break;
      root[i] -= error / (2 * root[i]);
    }
  }
}

// both
KERNEL long collatz_total(int n) {
  long total = 0;
  for (int i = 1; i <= n; i++) {
    int steps = 0;
    for (unsigned x = i; x != 1; x = x % 2 ? 3 * x + 1 : x / 2)
      steps++;
    total += steps;
  }
  return total;
}

// both, overlap 1
KERNEL void search(int n, int m, const int* a, const int* keys, int* where) {
  for (int i = 0; i < n; i++) {
    where[i] = -1;
    for (int j = 0; j < m; j++)
      if (a[i * m + j] > keys[i]) {
        where[i] = j;
        break;
      }
  }
}

// both
KERNEL void search_columns(size_t n, size_t m, const double a[m][n], long* where) {
  for (size_t i = 0; i < n; i++) {
    size_t j = 0;
    while (j < m && a[j][i] < 0.9)
      j++;
    where[i] = (long)j;
  }
}

// both, unreadable 1
KERNEL void ragged(int n, int pitch, const int* length, const double* a, double* sums) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < length[i]; j++)
      sum += a[i * pitch + j];
    sums[i] = sum;
  }
}

// both
KERNEL void either_loop(int n, int m, const double* sign, const double* a, double* b, double* last) {
  for (int i = 0; i < n; i++) {
    double x = 1;
    if (sign[i] > 0) {
      for (int j = 0; j < m; j++)
        b[i * m + j] = a[i * m + j] * 2;
    } else {
      for (int j = 0; j < m; j++)
        x += a[i * m + j];
    }
    last[i] = x;
  }
}

// cpu
KERNEL void lengths(int n, const char* const* strings, int* out) {
  for (int i = 0; i < n; i++) {
    int length = 0;
    for (const char* c = strings[i]; *c; c++)
      length++;
    out[i] = length;
  }
}

// says "that loop writes b"
KERNEL void copy_prefixes(int n, int m, const int* a, int* b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m && a[i * m + j] > -400; j++)
      b[i * m + j] = a[i * m + j];
}

// says "through x"
KERNEL double carried(int n, const double* a) {
  double x = 0;
  for (int i = 0; i < n; i++)
    while (x < a[i] * i)
      x += 0.7;
  return x;
}

int main(void) {
  enum { n = 150, m = 37 };
  int *counts = ints(n * m), *table = ints(n * m), *length = indices(n, m + 1);
  double *reals = doubles(n * m), *out = doubles(n), *rows = doubles(n * m);
  mandelbrot(m, n, 60, counts);
  PRINT(counts, n * m);
  newton(n, reals, out);
  PRINT(out, n);
  printf("%ld\n", collatz_total(n));

  search(n, m, table, ints(n), counts);
  PRINT(counts, n);
  search(n, m, table, ints(n), table + m); // Later rows see the earlier results.
  PRINT(table, n * m);
  long* places = malloc(n * sizeof *places);
  search_columns(n, m, (void*)reals, places);
  PRINT(places, n);

  ragged(n, m, length, reals, out);
  PRINT(out, n);
  length[n - 1] = 2; // Memory ends within the last row.
  ragged(n, m, length, doubles((n - 1) * m + 2), out);
  PRINT(out, n);
  either_loop(n, m, doubles(n), reals, rows, out);
  PRINT(rows, n * m);
  PRINT(out, n);

  const char* volatile strings[n];
  for (int i = 0; i < n; i++)
    strings[i] = &"the quick brown fox"[i % 19];
  lengths(n, (const char**)strings, counts);
  copy_prefixes(n - 5, m, table, counts + n);
  PRINT(counts, n * m);
  printf("%a\n", carried(n, reals));
}
