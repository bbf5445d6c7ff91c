// What every case shares. The loops here go through volatile pointers, so that they are never offloaded and
// the simulator's totals belong to `kernel` alone.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// With nothing fused and inputs that round at every step, any change in the order of operations shows.
#pragma STDC FP_CONTRACT OFF

#ifdef __cplusplus
#define KERNEL extern "C" __attribute__((noinline))
#else
#define KERNEL __attribute__((noinline))
#endif
#define HELPER static __attribute__((noinline, unused))

HELPER uint32_t random_bits(void) {
  static volatile uint32_t state = 2463534242U;
  uint32_t x = state;
  x ^= x << 13;
  x ^= x >> 17;
  x ^= x << 5;
  state = x;
  return x;
}

HELPER void* random_bytes(size_t count) {
  volatile unsigned char* bytes = (unsigned char*)malloc(count);
  for (size_t i = 0; i < count; i++)
    bytes[i] = (unsigned char)(random_bits() >> 11);
  return (void*)bytes;
}

/// In [-500, 500].
HELPER int* random_ints(size_t count) {
  volatile int* values = (int*)malloc(count * sizeof(int));
  for (size_t i = 0; i < count; i++)
    values[i] = (int)(random_bits() % 1001) - 500;
  return (int*)values;
}

/// Between -1 and 1, and never 0.
HELPER double random_real(void) {
  return ((double)(random_bits() % 2000) - 999.5) / 1001;
}

HELPER double* random_doubles(size_t count) {
  volatile double* values = (double*)malloc(count * sizeof(double));
  for (size_t i = 0; i < count; i++)
    values[i] = random_real();
  return (double*)values;
}

HELPER float* random_floats(size_t count) {
  volatile float* values = (float*)malloc(count * sizeof(float));
  for (size_t i = 0; i < count; i++)
    values[i] = (float)random_real();
  return (float*)values;
}

HELPER long page_size(void) {
  return sysconf(_SC_PAGESIZE);
}

/// Zeroed pages, which cost nothing until they are touched.
HELPER char* map_pages(long count) {
  void* start = mmap(NULL, count * page_size(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    abort();
  return (char*)start;
}

HELPER void protect_pages(char* start, long first, long count, int protection) {
  if (mprotect(start + first * page_size(), count * page_size(), protection) != 0)
    abort();
}

/// A copy of `data` whose last byte is followed by a page that faults.
HELPER void* before_a_cliff(const void* data, long bytes) {
  long pages = bytes / page_size() + 1;
  char* start = map_pages(pages + 1);
  protect_pages(start, pages, 1, PROT_NONE);
  return memcpy(start + pages * page_size() - bytes, data, bytes);
}

/// Prints a digest that every bit affects.
HELPER void print_bytes(const char* name, const void* data, size_t count) {
  const volatile unsigned char* bytes = (const unsigned char*)data;
  uint64_t digest = count;
  for (size_t i = 0; i < count; i++) {
    digest = (digest + bytes[i] + 1) * 0x9e3779b97f4a7c15U;
    digest ^= digest >> 29;
  }
  printf("%s: %016llx\n", name, (unsigned long long)digest);
}

#define PRINT(array, count) print_bytes(#array, (array), (count) * sizeof *(array))
