// The command line, timer and result check of every benchmark program:
//
//   PROGRAM [simulator | cpu | gpu | SIZE...] [--calls N] [--milliseconds M] [--rival LIBRARY FUNCTION]
//
// It calls the kernel N times, and on until M milliseconds have passed, each time on the same inputs. A rival
// is a function with the kernel's parameters that runs in its place. The result is one line of JSON, or a
// message and exit status 1 if the answer is wrong.
#pragma once

#include "values.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { most_sizes = 2, most_arrays = 8, most_calls = 64 };

typedef struct {
  long simulator[most_sizes];
  long cpu[most_sizes];
  long gpu[most_sizes];
  double tolerance;     // Against the definition, for each element, as a share of 1 plus its magnitude.
  bool varies;          // Whether correct builds may differ in their bits.
  bool is_memory_bound; // Whether its speed should be that of a copy.
} Benchmark;

static struct {
  Benchmark benchmark;
  long sizes[most_sizes];
  int size_count;
  Array arrays[most_arrays];
  int array_count;
  double sweeps; // How often the kernel must move each array that it reads or writes.

  void* rival;
  __typeof__(&rival_send) send;
  __typeof__(&rival_fetch) fetch;

  long least_calls;
  long least_milliseconds;
  int calls;
  double first_start;
  double start;
  double seconds[most_calls];
  double device_seconds[most_calls];
} run = {.sweeps = 1, .least_calls = 1};

// The function to call in the kernel's place.
#define CHOSEN(kernel) (run.rival ? (__typeof__(&(kernel)))run.rival : (kernel))

__attribute__((noreturn, format(printf, 1, 2))) static inline void fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline long number(const char* text, long most) {
  char* end = NULL;
  const long value = strtol(text, &end, 10);
  if (*end != '\0' || value < 1 || value > most)
    fail("expected a whole number from 1 to %ld, found '%s'", most, text);
  return value;
}

static inline void load_rival(const char* path, const char* function) {
  void* library = dlopen(path, RTLD_NOW);
  run.rival = library ? dlsym(library, function) : NULL;
  if (!run.rival)
    fail("cannot load the rival: %s", dlerror());
  run.send = (__typeof__(run.send))dlsym(library, "rival_send");
  run.fetch = (__typeof__(run.fetch))dlsym(library, "rival_fetch");
}

static inline void start(int argc, char** argv, Benchmark benchmark) {
  run.benchmark = benchmark;
  run.size_count = benchmark.cpu[1] ? 2 : 1;
  const long* sizes = benchmark.cpu;
  long given[most_sizes] = {0};
  int given_count = 0;
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "simulator") == 0) {
      sizes = benchmark.simulator;
    } else if (strcmp(argv[i], "cpu") == 0) {
      sizes = benchmark.cpu;
    } else if (strcmp(argv[i], "gpu") == 0) {
      sizes = benchmark.gpu;
    } else if (strcmp(argv[i], "--calls") == 0 && i + 1 < argc) {
      run.least_calls = number(argv[++i], most_calls);
    } else if (strcmp(argv[i], "--milliseconds") == 0 && i + 1 < argc) {
      run.least_milliseconds = number(argv[++i], INT32_MAX);
    } else if (strcmp(argv[i], "--rival") == 0 && i + 2 < argc) {
      load_rival(argv[i + 1], argv[i + 2]);
      i += 2;
    } else if (argv[i][0] != '-' && given_count < run.size_count) {
      given[given_count++] = number(argv[i], INT32_MAX);
    } else {
      fail("unexpected '%s'; give simulator, cpu, gpu or %d size(s), then --calls N, --milliseconds N or "
           "--rival LIBRARY FUNCTION",
           argv[i], run.size_count);
    }
  }
  run.sizes[0] = given[0] ? given[0] : sizes[0];
  run.sizes[1] = given[1] ? given[1] : sizes[1];
}

static inline void* allocate(size_t bytes) {
  void* memory = malloc(bytes);
  if (!memory)
    fail("cannot allocate %zu bytes", bytes);
  return memory;
}

// A product of three sizes, or LONG_MAX if it is larger.
static inline long volume(long x, long y, long z) {
  long product = 0;
  return __builtin_mul_overflow(x * y, z, &product) ? LONG_MAX : product;
}

static inline Array* new_array(Type type, long count, bool is_read, bool is_written) {
  if (count > INT32_MAX)
    fail("the sizes need an array of over %d elements", INT32_MAX);
  const size_t bytes = (size_t)count * (type == i32 || type == f32 ? 4 : 8);
  void* host = allocate(bytes);
  Array* array = &run.arrays[run.array_count++];
  *array = (Array){type, count, bytes, is_read, is_written, host, NULL, host};
  return array;
}

static inline Array* input(Type type, long count) {
  return new_array(type, count, true, false);
}

static inline Array* output(Type type, long count) {
  return new_array(type, count, false, true);
}

static inline Array* updated(Type type, long count) {
  return new_array(type, count, true, true);
}

static inline void reset(Array* array) {
  if (!array->is_written)
    return;
  if (!array->is_read)
    memset(array->host, 0xff, array->bytes); // NaN, so that an element left unwritten shows.
  else if (array->initial)
    memcpy(array->host, array->initial, array->bytes);
  else
    array->initial = memcpy(allocate(array->bytes), array->host, array->bytes);
}

// Stops the timer for the last call, and starts it if there is to be another.
static inline bool next_call(void) {
  if (run.calls > 0) {
    run.device_seconds[run.calls - 1] = run.fetch ? run.fetch(run.arrays, run.array_count) : 0;
    run.seconds[run.calls - 1] = now() - run.start;
    const bool has_time = (now() - run.first_start) * 1000 < (double)run.least_milliseconds;
    if (run.calls == most_calls || (run.calls >= run.least_calls && !has_time))
      return false;
  }
  for (int i = 0; i < run.array_count; i++)
    reset(&run.arrays[i]);
  run.start = now();
  if (run.calls++ == 0)
    run.first_start = run.start;
  if (run.send)
    run.send(run.arrays, run.array_count);
  return true;
}

// Compares elements with their definition: at least 64, scattered, and then as many as 50 ms allow.
static inline void check(const Array* result, double (*expected)(long)) {
  const long nan = first_nan(result);
  if (nan >= 0)
    fail("wrong answer: element %ld is not a number", nan);
  const long prime = 4294967311; // Larger than any count, so that the steps reach every element.
  const double deadline = now() + 0.05;
  for (long k = 0, i = result->count - 1; k < result->count; k++, i = (i + prime) % result->count) {
    const double found = load(result->type, result->host, i);
    const double wanted = expected(i);
    if (fabs(found - wanted) > run.benchmark.tolerance * (1 + fabs(wanted)))
      fail("wrong answer: element %ld is %.17g, not %.17g", i, found, wanted);
    if (k % 64 == 63 && now() > deadline)
      break;
  }
}

static inline void print_list(const char* name, const double* values, int count) {
  printf("\"%s\": [", name);
  for (int i = 0; i < count; i++)
    printf("%s%.10g", i ? ", " : "", values[i]);
  printf("], ");
}

static inline int finish(const Array* result, double (*expected)(long)) {
  check(result, expected);
  uint64_t hash = 0;
  double bytes = 0;
  for (int i = 0; i < run.array_count; i++) {
    const Array* array = &run.arrays[i];
    bytes += (double)array->bytes * (array->is_read + array->is_written);
    if (array->is_written && !run.benchmark.varies)
      hash = add_to_hash(hash, array);
  }
  printf("{");
  print_list("sizes", (double[]){(double)run.sizes[0], (double)run.sizes[1]}, run.size_count);
  print_list("seconds", run.seconds, run.calls);
  print_list("device_seconds", run.device_seconds, run.fetch ? run.calls : 0);
  printf("\"least_bytes\": %.0f, \"is_memory_bound\": %s, \"hash\": \"%016llx\"}\n", bytes * run.sweeps,
         run.benchmark.is_memory_bound ? "true" : "false", (unsigned long long)hash);
  return 0;
}
