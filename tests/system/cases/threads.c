// expect: offload
// Four threads make their first call at once, on neighbouring column strips of one matrix.
#include "case.h"
#include <pthread.h>

static unsigned matrix[30][4 * 21];
static pthread_barrier_t start;

KERNEL void kernel(int n, int from, int to, unsigned a[][4 * 21]) {
  for (int i = 0; i < n; i++)
    for (int j = from; j < to; j++)
      a[i][j] = a[i][j] * 3 + i + j;
}

static void* work(void* strip) {
  int from = 21 * (int)(intptr_t)strip;
  pthread_barrier_wait(&start);
  for (volatile int round = 0; round < 10; round++)
    kernel(30, from, from + 21, matrix);
  return NULL;
}

int main(void) {
  pthread_t threads[4];
  pthread_barrier_init(&start, NULL, 4);
  for (intptr_t t = 0; t < 4; t++)
    pthread_create(&threads[t], NULL, work, (void*)t);
  for (int t = 0; t < 4; t++)
    pthread_join(threads[t], NULL);
  PRINT(matrix, 30);
}
