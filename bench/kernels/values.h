// The arrays' contents. Every access is volatile, so that Perch finds no nest here and the counts and times
// are the kernel's alone.
#pragma once

#include "array.h"

#include <math.h>
#include <stdint.h>

static inline double load(Type type, const volatile void* values, long i) {
  switch (type) {
  case i32:
    return ((const volatile int32_t*)values)[i];
  case i64:
    return (double)((const volatile int64_t*)values)[i];
  case f32:
    return ((const volatile float*)values)[i];
  default:
    return ((const volatile double*)values)[i];
  }
}

static inline void store(const Array* array, long i, double value) {
  volatile void* values = array->host;
  switch (array->type) {
  case i32:
    ((volatile int32_t*)values)[i] = (int32_t)value;
    break;
  case i64:
    ((volatile int64_t*)values)[i] = (int64_t)value;
    break;
  case f32:
    ((volatile float*)values)[i] = (float)value;
    break;
  default:
    ((volatile double*)values)[i] = value;
  }
}

// An element as it was before the call.
static inline double at(const Array* array, long i) {
  return load(array->type, array->initial ? array->initial : array->host, i);
}

// In [0, 1).
static inline double next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (double)(int64_t)(state >> 11) * 0x1p-53;
}

// From -4 to 4. Sums of their products are exact, so every order and every fusion gives the same bits.
static inline Array* small_integers(Array* array) {
  for (long i = 0; i < array->count; i++)
    store(array, i, (int)(9 * next_random()) - 4);
  return array;
}

static inline Array* uniform(Array* array, double low, double high) {
  for (long i = 0; i < array->count; i++)
    store(array, i, low + (high - low) * next_random());
  return array;
}

// The phase between neighbouring points of a wave that fits n of them and changes visibly in `steps`.
static inline double wave_number(long n, long steps) {
  const double side = (double)(n > 1 ? n - 1 : 1);
  return M_PI * ceil(side / M_PI / sqrt((double)steps)) / side;
}

// A product of sines over a square or a cube of side n, zero on its faces. A symmetric stencil only scales
// it, which gives a time loop a result in closed form.
static inline Array* standing_wave(Array* array, long n, long steps) {
  const double phase = wave_number(n, steps);
  for (long row = 0; row < array->count / n; row++) {
    double height = 1;
    for (long rest = row, span = n; span < array->count; rest /= n, span *= n)
      height *= rest % n == n - 1 ? 0 : sin(phase * (double)(rest % n));
    // sin((j + 1) p) = 2 cos(p) sin(j p) - sin((j - 1) p), which spares a sine for each point.
    const double twice_cosine = 2 * cos(phase);
    double previous = -height * sin(phase);
    double current = 0;
    for (long j = 0; j < n; j++) {
      store(array, row * n + j, j == n - 1 ? 0 : current);
      const double next = twice_cosine * current - previous;
      previous = current;
      current = next;
    }
  }
  return array;
}

static inline uint64_t add_to_hash(uint64_t hash, const Array* array) {
  for (long i = 0; i < array->count; i++) {
    // Adding zero makes the two zeroes one.
    const union {
      double value;
      uint64_t bits;
    } element = {load(array->type, array->host, i) + 0.0};
    hash = (hash ^ element.bits) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32;
  }
  return hash;
}

// -1 if there is none.
static inline long first_nan(const Array* array) {
  for (long i = 0; i < array->count; i++)
    if (isnan(load(array->type, array->host, i)))
      return i;
  return -1;
}
