// expect: offload
// Another thread counts in the elements that the nest skips. Writing an old value back would lose counts.
#include "case.h"
#include <pthread.h>

enum { pairs = 2048 };
static unsigned cells[2 * pairs];
static int finished;

KERNEL void kernel(int n, unsigned* a) {
  for (int i = 0; i < n; i++)
    a[2 * i] += i;
}

static void* count_in_gaps(void* lost) {
  volatile unsigned* gaps = cells + 1;
  for (unsigned round = 0; !__atomic_load_n(&finished, __ATOMIC_ACQUIRE); round++)
    for (int i = 0; i < pairs; i++) {
      *(int*)lost |= gaps[2 * i] != round;
      gaps[2 * i] = round + 1;
    }
  return NULL;
}

int main(void) {
  int lost = 0;
  pthread_t neighbour;
  pthread_create(&neighbour, NULL, count_in_gaps, &lost);
  for (int call = 0; call < 30; call++)
    kernel(pairs, cells);
  __atomic_store_n(&finished, 1, __ATOMIC_RELEASE);
  pthread_join(neighbour, NULL);
  printf("lost a count: %d; last cell: %u\n", lost, cells[2 * pairs - 2]);
}
