// What by_hand.cu takes from CUDA's headers, for clang on a machine that has none.
#pragma once

#include <__clang_cuda_builtin_vars.h>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

extern "C" __device__ float __nv_expf(float x);
extern "C" __device__ float __nv_logf(float x);

__device__ inline float expf(float x) {
  return __nv_expf(x);
}
__device__ inline float logf(float x) {
  return __nv_logf(x);
}
__device__ inline float sqrtf(float x) {
  return __nvvm_sqrt_rn_f(x);
}
__device__ inline int min(int a, int b) {
  return a < b ? a : b;
}
__device__ inline int max(int a, int b) {
  return a > b ? a : b;
}
__device__ inline void atomicMax(int* target, int value) {
  __nvvm_atom_max_gen_i(target, value);
}
__device__ inline void atomicAdd(double* target, double value) {
  __nvvm_atom_add_gen_d(target, value);
}
__device__ inline void atomicAdd(unsigned long long* target, unsigned long long value) {
  __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
}
