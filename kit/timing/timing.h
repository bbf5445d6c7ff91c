// Shared by the timing programs. Each takes a size as its argument, prints a hash of its result on stdout,
// and prints the time of each call on stderr. Inputs are small integers, so a fused multiply-add changes no
// bit.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// The first call starts the driver, so the runner takes the best of the others.
enum { calls = 4 };

static inline long size_from(int argc, char** argv, long usual) {
  return argc > 1 ? strtol(argv[1], NULL, 10) : usual;
}

// Values from -4 to 4.
static inline void* new_floats(long count) {
  static uint32_t state = 1;
  float* values = malloc((size_t)count * sizeof *values);
  if (values == NULL)
    abort();
  for (long i = 0; i < count; i++) {
    state = state * 69069 + 1;
    values[i] = (float)((state >> 20) % 9) - 4;
  }
  return values;
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void print_time_since(double start) {
  fprintf(stderr, "call seconds %.9f\n", now() - start);
}

static inline void print_hash(const void* floats, long count) {
  const unsigned char* bytes = floats;
  uint64_t hash = 0;
  for (size_t i = 0; i < (size_t)count * sizeof(float); i++)
    hash = hash * 131 + bytes[i];
  printf("%016llx\n", (unsigned long long)hash);
}
