// Subscripts as Numba writes them: a negative one counts from the end, and a view of a row holds a reference.
#include "../../cases/case.h"

struct Owner {
  long references;
};

KERNEL void NRT_incref(struct Owner* owner) { // NOLINT(readability-identifier-naming): as Numba names it.
  owner->references++;
}

KERNEL void NRT_decref(struct Owner* owner) { // NOLINT(readability-identifier-naming): as Numba names it.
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

// The wrap is inside the region, and changes where the later calls start.
KERNEL void ring(long k, long n, const double* a, double* b) {
  for (int step = 0; step < 5; step++) {
    fflush(stdout);
    long row = 0;
    long j = 0;
    do {
      row = wrap(k, n);
      b[j] += a[row * n + j];
    } while (++j < n);
    k = row + 1;
  }
}

// The bound is loaded ahead of the guard, and there is no memory before `lengths`.
KERNEL void early(long first, long n, const long* lengths, double* a) {
  for (long k = first; k < 1; k++) {
    fflush(stdout);
    long i = 0;
    do {
      long length = lengths[wrap(k, n)];
      long j = 0;
      do
        a[i * 48 + j] += 1;
      while (++j < length);
    } while (++i < n);
  }
}

KERNEL void distances(long n, double* a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      a[i * n + j] += (double)wrap(i - j, n);
}

KERNEL int rows(long n, struct Owner* owner, double* a, const double* divisors) {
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
  double* a = random_doubles(2 * n * n);
  double* b = random_doubles(n * n);
  difference(1, n * n, a, b);
  difference(0, n * n, a, b);
  guarded(n * n, a, b);
  periodic(n * n, a, b);
  around(-2, n, b);
  ring(-2, n, a, b);
  long* pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages, 4096, PROT_NONE);
  long* lengths = pages + 512;
  lengths[0] = lengths[n - 1] = 40;
  early(-1, n, lengths, b);
  distances(n, b);
  PRINT(b, n * n);
  struct Owner owner = {1};
  for (int fails = 0; fails < 2; fails++) {
    for (int j = 0; j < n; j++)
      a[j] = fails && j == 9 ? 0 : 2 + j;
    int status = rows(n, &owner, b, a);
    printf("%d %ld\n", status, owner.references);
    PRINT(b, n * n);
  }
}
