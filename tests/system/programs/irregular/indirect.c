// Reads at subscripts that depend on data. Where they meet what is written, the original must run.
#include "data.h"

typedef struct {
  int rows;
  const int *start, *column;
  const double* value;
} Sparse;

// cpu, overlap 1, says "indirect"
KERNEL void product(int n, const int* start, const int* column, const double* value, const double* x,
                    double* y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = start[i]; j < start[i + 1]; j++)
      sum += value[j] * x[column[j]];
    y[i] = sum;
  }
}

// cpu, overlap 1
KERNEL void product_in_place(const Sparse* a, const double* x, double* y) {
  for (int i = 0; i < a->rows; i++) {
    y[i] = 0;
    for (int j = a->start[i]; j < a->start[i + 1]; j++)
      y[i] += a->value[j] * x[a->column[j]];
  }
}

// cpu, overlap 1, says "reads x"
KERNEL void gather(int n, const int* index, const double* x, double* y) {
  for (int i = 0; i < n; i++)
    y[i] = 2 * x[index[i]];
}

// cpu, overlap 1
KERNEL void twice_removed(int n, const int* first, const int* second, const int* x, int* y) {
  for (int i = 0; i < n; i++)
    y[i] = x[second[first[i]]];
}

// cpu
KERNEL void only_where_valid(int n, int limit, const int* index, const double* restrict x, double* y) {
  for (int i = 0; i < n; i++)
    if (index[i] >= 0 && index[i] < limit)
      y[i] += x[index[i]];
}

// cpu, overlap 1
KERNEL void look_up(long n, const unsigned char* in, const unsigned char* table, unsigned char* out) {
  for (long i = 0; i < n; i++)
    out[i] = table[in[i]];
}

// cpu, overlap 1
KERNEL void repeat(int n, int period, const double* a, double* b) {
  for (int i = 0; i < n; i++)
    b[i] = a[i % period] + 1;
}

// cpu
KERNEL int sum_of_gathered(int n, const int* index, const int* x) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[index[i]];
  return sum;
}

// cpu
KERNEL void bisect(int n, int m, const int* sorted, const int* keys, int* where) {
  for (int i = 0; i < n; i++) {
    int low = 0, high = m;
    while (low < high) {
      int middle = (low + high) / 2;
      if (sorted[middle] < keys[i])
        low = middle + 1;
      else
        high = middle;
    }
    where[i] = low;
  }
}

// cpu
KERNEL void pick_rows(int n, int m, const int* index, const double* table, double* out) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      out[i * m + j] = table[index[i] * m + j];
}

// says "writes x, and also reads it"
KERNEL void sweep(int n, const int* start, const int* column, const double* value, double* x) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = start[i]; j < start[i + 1]; j++)
      sum += value[j] * x[column[j]];
    x[i] = sum / 4;
  }
}

// says "indirect write to bins"
KERNEL void histogram(int n, const int* index, int* bins) {
  for (int i = 0; i < n; i++)
    bins[index[i]]++;
}

int main(void) {
  enum { n = 300, m = 7 };
  const int* start = row_starts(n);
  const Sparse a = {n, start, indices(start[n], n), doubles(start[n])};
  double *x = doubles(n), *y = doubles(n), *wide = doubles(n * m);
  int *index = indices(n, n), *whole = ints(n);
  product(n, start, a.column, a.value, x, y);
  product(n, start, a.column, a.value, y, y);
  PRINT(y, n);
  product_in_place(&a, x, y);
  product_in_place(&a, y, y);
  PRINT(y, n);

  gather(n, index, x, y);
  gather(n, index, y, y);
  PRINT(y, n);
  gather(n, index, wide, wide + n); // Side by side.
  PRINT(wide, 2 * n);

  // Until the original has stored them, the later indices lead far outside any array.
  volatile int *chain = ints(n + 1), *order = ints(n);
  for (int i = 0; i < n; i++) {
    order[i] = i;
    chain[i + 1] = 1 << 30;
  }
  chain[0] = 5;
  twice_removed(n, (int*)order, (int*)chain, index, (int*)chain + 1);
  twice_removed(n, index, (int*)chain, index, whole);
  PRINT(whole, n);
  only_where_valid(n, n, ints(n), x, y);
  PRINT(y, n);

  unsigned char *bytes = random_bytes(n), *table = random_bytes(256 + n);
  look_up(n, bytes, table, table + 256);
  look_up(n, bytes, table, table + 100);
  PRINT(table, 256 + n);
  repeat(n, 13, wide, wide + 13);
  repeat(n, 13, wide, wide + 12);
  PRINT(wide, 2 * n);

  printf("%d\n", sum_of_gathered(n, index, whole));
  bisect(n, n + 1, start, index, whole);
  pick_rows(n, m, index, doubles(n * m), wide);
  PRINT(wide, n * m);
  sweep(n, start, a.column, a.value, x);
  PRINT(x, n);
  histogram(n, index, whole);
  PRINT(whole, n);
}
