// Prints the nanoseconds that a call takes on a tiny array, for each shape of nest. The argument is how many
// threads call at once.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { size = 4, calls = 20000, rounds = 25, most_threads = 64 };

typedef struct {
  long length;
  double* values;
} Vector;

typedef struct {
  double a[size * size];
  double b[size * size];
  Vector to;
  Vector from;
} Data;

void vector(long n, double* a, const double* b) {
  for (long i = 0; i < n; i++)
    a[i] += b[i];
}

void product(int n, double c[n][n], double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[k][j];
}

void triangle(int n, double a[n][n], double b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      a[i][j] += b[j][i];
}

void descriptors(const Vector* to, const Vector* from) {
  for (long i = 0; i < to->length; i++)
    to->values[i] += from->values[i];
}

// Perch would otherwise inline the nests into the loop that times them.
static __typeof__(&vector) volatile call_vector = vector;
static __typeof__(&product) volatile call_product = product;
static __typeof__(&triangle) volatile call_triangle = triangle;
static __typeof__(&descriptors) volatile call_descriptors = descriptors;

static const char* const names[] = {"vector", "product", "triangle", "descriptors"};
static int shape;
static volatile int hidden_size = size;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static void* time_calls(void* result) {
  // The descriptors lie in different pages, so that knowing one to be readable says nothing of the other.
  Data* near = calloc(1, 1 << 16);
  Data* far = near + 100;
  near->to = (Vector){hidden_size, near->a};
  far->from = (Vector){hidden_size, near->b};
  double best = 1e9;
  for (int round = 0; round < rounds; round++) {
    const double start = now();
    for (int call = 0; call < calls; call++) {
      const int n = hidden_size;
      if (shape == 0)
        call_vector(n, near->a, near->b);
      else if (shape == 1)
        call_product(n, (void*)near->a, (void*)near->b);
      else if (shape == 2)
        call_triangle(n, (void*)near->a, (void*)near->b);
      else
        call_descriptors(&near->to, &far->from);
    }
    const double each = (now() - start) / calls;
    best = each < best ? each : best;
  }
  *(double*)result = best;
  free(near);
  return NULL;
}

int main(int argc, char** argv) {
  const int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
  if (count < 1 || count > most_threads) {
    fprintf(stderr, "the number of threads must be from 1 to %d\n", most_threads);
    return 2;
  }
  for (shape = 0; shape < 4; shape++) {
    pthread_t threads[most_threads];
    double results[most_threads];
    double worst = 0;
    for (int t = 0; t < count; t++)
      pthread_create(&threads[t], NULL, time_calls, &results[t]);
    for (int t = 0; t < count; t++) {
      pthread_join(threads[t], NULL);
      worst = results[t] > worst ? results[t] : worst;
    }
    printf("%s %.2f %d\n", names[shape], worst, count * rounds * calls);
  }
  return 0;
}
