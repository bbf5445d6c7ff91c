// Functions that reach memory in every way that is not a kernel. test_kept.py calls them on kept memory.
#include <string.h>

struct View {
  long count;
  double* data;
};

void twice(long n, double* to, const double* from) {
  for (long i = 0; i < n; i++)
    to[i] = 2 * from[i] + 1;
}

void bump(long n, double* a) {
  for (long i = 0; i < n; i++)
    a[i] += 1;
}

void bump_counts(long n, long* counts) {
  for (long i = 0; i < n; i++)
    counts[i] += 1;
}

// Its bound is loaded ahead of the nest.
void bump_some(const long* count, double* a) {
  for (long i = 0; i < *count; i++)
    a[i] += 1;
}

void bump_view(const struct View* view, const double* by) {
  for (long i = 0; i < view->count; i++)
    view->data[i] += by[i];
}

void product(long n, long pitch, double* c, const double* a, const double* b) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++)
        c[i * pitch + j] += a[i * pitch + k] * b[k * pitch + j];
}

// Volatile accesses stay outside regions.
double around(long n, double* a) {
  const double before = *(volatile double*)&a[3];
  *(volatile double*)&a[4] = -before;
  for (long i = 0; i < n; i++)
    a[i] += 1;
  return before + *(volatile double*)&a[5];
}

long then_search(long n, double* a, double wanted) {
  for (long i = 0; i < n; i++)
    a[i] += 1;
  long at = 0;
  while (at < n && a[at] != wanted)
    a[at++] *= 2;
  return at;
}

// Another thread makes a call between the turns.
double take_turns(long n, double* a, _Atomic int* turn) {
  for (long i = 0; i < n; i++)
    a[i] += 1;
  double seen = 0;
  while (seen >= 0 && *turn < 3) {
    int expected = 0;
    __c11_atomic_compare_exchange_strong(turn, &expected, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (expected == 2) {
      seen = a[0];
      *turn = 3;
    }
  }
  return seen;
}

void then_move(long n, double* a) {
  for (long i = 0; i < n; i++)
    a[i] += 1;
  memmove(a + 1, a, (n - 1) * sizeof *a);
}

void with_callback(long steps, long n, double* a, void (*visit)(double*)) {
  for (long step = 0; step < steps; step++) {
    for (long i = 0; i < n; i++)
      a[i] += 1;
    visit(a);
  }
}
