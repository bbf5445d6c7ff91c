// Subscripts as Numba writes them: a negative one counts from the end, and a view of a row holds a reference.
#include "../../cases/case.h"

struct owner {
  long references;
};

KERNEL void NRT_incref(struct owner* owner) {
  owner->references++;
}

KERNEL void NRT_decref(struct owner* owner) {
  owner->references--;
}

static long wrap(long index, long length) {
  return index < 0 ? (long)((unsigned long)index + length) : index;
}

KERNEL void difference(long first, long n, const double* a, double* b) {
  for (long i = first; i < n; i++)
    b[wrap(i, n)] = a[wrap(i, n)] - a[wrap(i - 1, n)];
}

KERNEL void guarded(long n, const double* a, double* b) {
  for (long i = 0; i < n; i++)
    if (i > 0)
      b[i] += a[wrap(i - 1, n)];
}

KERNEL void periodic(long n, const double* a, double* b) {
  for (long i = 0; i < n; i++)
    b[i] += a[wrap(i - 1, n)];
}

// The row's index wraps outside the region, which is only the inner loop.
KERNEL void around(long first, long n, double* a) {
  for (long i = first; i < 2; i++) {
    double* row = a + wrap(i, n) * n;
    printf("%ld\n", i);
    for (long j = 0; j < n; j++)
      row[wrap(j, n)] += (double)j;
  }
}

KERNEL int rows(long n, struct owner* owner, double* a, const double* divisors) {
  for (long i = 0; i < n; i++) {
    NRT_incref(owner);
    for (long j = 0; j < n; j++) {
      NRT_incref(owner);
      if (__builtin_expect(divisors[j] == 0, 0))
        return 1;
      a[wrap(i, n) * n + wrap(j, n)] /= divisors[j];
      NRT_decref(owner);
    }
    NRT_decref(owner);
  }
  return 0;
}

int main(void) {
  enum { n = 48 };
  double* a = random_doubles(n * n);
  double* b = random_doubles(n * n);
  difference(1, n * n, a, b);
  difference(0, n * n, a, b);
  guarded(n * n, a, b);
  periodic(n * n, a, b);
  around(-2, n, b);
  PRINT(b, n * n);
  struct owner owner = {1};
  for (int fails = 0; fails < 2; fails++) {
    for (int j = 0; j < n; j++)
      a[j] = fails && j == 9 ? 0 : 2 + j;
    int status = rows(n, &owner, b, a);
    printf("%d %ld\n", status, owner.references);
    PRINT(b, n * n);
  }
}
