// Kernels for launches.c.
#include "../../../examples/cuda/prelude.h"

#ifndef CUDA_VERSION
extern "C" __device__ int printf(const char*, ...);
#endif

__device__ int total = 100;
__constant__ short steps[4] = {1, 2, 3, 4};
__device__ int counted;
__device__ int* counter = &counted;

namespace deep {
struct Mixed {
  char tag;
  double weight;
  float pair[2];
};
__device__ Mixed mixed = {'m', 2.5, {0, -1}};
} // namespace deep

extern "C" __global__ void __launch_bounds__(64) add(const int* from, int* to) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i] + steps[i % 4];
}

__global__ void tally(const int* values) {
  atomicAdd(&total, values[threadIdx.x]);
}

__global__ void count_indirectly() {
  atomicAdd(counter, 1);
}

__global__ void fill(int* to, int value) {
  to[threadIdx.x] = value;
}

__global__ void fill(double* to, double value) {
  to[threadIdx.x] = value;
}

__global__ void values(double* out, bool flag, char letter, deep::Mixed mixed, short small, long long large) {
  *out = flag + letter + mixed.tag + mixed.weight + mixed.pair[1] + small + large;
}

struct Span {
  int* begin;
  int* end;
  const int* absent;
};

__global__ void negate(Span span) {
  if (span.begin + threadIdx.x < span.end && !span.absent)
    span.begin[threadIdx.x] *= -1;
}

__global__ void measure(Span span, long* length) {
  *length = span.end - span.begin;
}

// The second store must see the first.
__global__ void overlap(int* whole, const int* part, double* wide) {
  whole[2] = 7;
  whole[0] = part[1];
  *wide += 0.5;
}

__global__ void reverse(int* data, int last) {
  __shared__ int near[32];
  extern __shared__ int far[];
  near[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  far[last - threadIdx.x] = near[31 - threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = far[last - threadIdx.x];
}

__device__ __attribute__((noinline)) int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

struct Shape {
  __device__ virtual int of(int n) const { return fibonacci(n); }
};
struct Square : Shape {
  __device__ int of(int n) const override { return n * n; }
};

__global__ void calls(int* data) {
  const Shape plain;
  const Square square;
  const Shape* chosen = data[threadIdx.x] % 2 ? &square : &plain;
  data[threadIdx.x] = chosen->of(data[threadIdx.x]);
  if (threadIdx.x == 0)
    printf("%s %d\n", "threads:", blockDim.x);
}

// It fails only after it has changed an array and a variable.
__global__ void crash(int* data) {
  data[0] = total = -1;
  __builtin_trap();
}
