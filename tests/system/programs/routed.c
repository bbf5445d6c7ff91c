// routed SIZE [CALLS [HOW [LIBRARY]]]: matrix products, called in the way that HOW names.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "../cases/case.h"

#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <time.h>

KERNEL void kernel(int n, double c[n][n], double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[k][j];
}

enum { callers = 4 };
static int size;
static int calls;
static double* factor;
static double* products[callers];

static void* multiply(void* product) {
  __typeof__(&kernel) volatile not_inlined = kernel;
  for (volatile int call = 0; call < calls; call++)
    not_inlined(size, product, (void*)factor);
  return NULL;
}

static void multiply_next(void* unused) {
  (void)unused;
  static int next;
  multiply(products[__atomic_fetch_add(&next, 1, __ATOMIC_RELAXED)]);
}

static void multiply_and_print(void) {
  multiply(products[0]);
  PRINT(products[0], size * size);
}

static void from_threads(void) {
  pthread_t threads[callers];
  for (volatile int t = 0; t < callers; t++)
    pthread_create(&threads[t], NULL, multiply, products[t]);
  for (volatile int t = 0; t < callers; t++)
    pthread_join(threads[t], NULL);
}

static void around_a_fork(void) {
  multiply_and_print();
  fflush(stdout);
  if (fork() == 0) {
    multiply_and_print();
    exit(0);
  }
  int status = -1;
  wait(&status);
  printf("the child's status: %d\n", status);
}

// GCC's and LLVM's runtimes both have these entries.
static void beside_openmp(const char* library) {
  void* openmp = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
  void (*parallel)(void (*)(void*), void*, unsigned, unsigned) = dlsym(openmp, "GOMP_parallel");
  void (*set_threads)(int) = dlsym(openmp, "omp_set_num_threads");
  int (*threads)(void) = dlsym(openmp, "omp_get_max_threads");
  set_threads(callers);
  multiply_and_print();
  parallel(multiply_next, NULL, 0, 0);
  multiply_and_print();
  cpu_set_t processors;
  sched_getaffinity(0, sizeof processors, &processors);
  printf("%d threads, %d processors\n", threads(), CPU_COUNT(&processors));
}

static void on_one_processor(void) {
  cpu_set_t one = {0};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
}

// Nothing is invalid about this infinity, unless it meets a zero that pads a row.
static void with_traps(void) {
  for (volatile int i = 0; i < size * size; i++)
    factor[i] = i == 5 ? INFINITY : 1;
  feenableexcept(FE_INVALID);
}

static void* multiply_later(void* unused) {
  (void)unused;
  usleep(50000);
  multiply_and_print();
  return NULL;
}

static void outlive_main(void) {
  pthread_t thread;
  multiply_and_print();
  pthread_create(&thread, NULL, multiply_later, NULL);
  pthread_exit(NULL);
}

static void wait_for_file(const char* path) {
  const struct timespec moment = {0, 10000000};
  for (volatile int tries = 0; tries < 3000 && access(path, F_OK) != 0; tries++)
    nanosleep(&moment, NULL);
}

// As a host that uses CUDA itself may, at any time after a call.
static int capture_until(const char* path) {
  void* driver = dlopen(getenv("PERCH_CUDA_LIBRARY"), RTLD_NOW);
  int (*retain)(void**, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
  int (*push)(void*) = dlsym(driver, "cuCtxPushCurrent_v2");
  int (*create)(void**, unsigned) = dlsym(driver, "cuStreamCreate");
  int (*begin)(void*, int) = dlsym(driver, "cuStreamBeginCapture_v2");
  int (*end)(void*, void**) = dlsym(driver, "cuStreamEndCapture");
  void *context, *stream, *graph;
  if (retain(&context, 0) || push(context) || create(&stream, 1) || begin(stream, 0))
    return 1;
  wait_for_file(path);
  return end(stream, &graph) != 0;
}

int main(int argc, char** argv) {
  size = (int)strtol(argv[1], NULL, 10);
  calls = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
  const char* how = argc > 3 ? argv[3] : "";
  factor = random_doubles(size * size);
  for (volatile int t = 0; t < callers; t++)
    products[t] = random_doubles(size * size);

  if (strcmp(how, "threads") == 0)
    from_threads();
  if (strcmp(how, "fork") == 0)
    around_a_fork();
  if (strcmp(how, "openmp") == 0)
    beside_openmp(argv[4]);
  if (strcmp(how, "pinned") == 0)
    on_one_processor();
  if (strcmp(how, "upward") == 0)
    fesetround(FE_UPWARD);
  if (strcmp(how, "traps") == 0)
    with_traps();
  if (strcmp(how, "outlive") == 0)
    outlive_main();
  if (strcmp(how, "overlap") == 0)
    factor = products[0];
  if (strcmp(how, "exit") == 0)
    atexit(multiply_and_print);
  if (strcmp(how, "leave") == 0) {
    multiply(products[0]);
    return usleep((int)strtol(argv[4], NULL, 10));
  }
  multiply_and_print();
  for (volatile int t = 1; t < callers; t++)
    PRINT(products[t], size * size);
  return strcmp(how, "capture") == 0 ? capture_until(argv[4]) : 0;
}
