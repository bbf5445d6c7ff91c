// The little that these kernels use of CUDA's headers, for a machine that has clang but no toolkit. With a
// toolkit, clang includes the real ones, and this file is empty.
#pragma once

#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

#include <__clang_cuda_builtin_vars.h>

__device__ inline int atomicAdd(int* address, int value) {
  return __nvvm_atom_add_gen_i(address, value);
}

__device__ inline int atomicMax(int* address, int value) {
  return __nvvm_atom_max_gen_i(address, value);
}

__device__ inline int __shfl_xor_sync(unsigned members, int value, int lanes) {
  return __nvvm_shfl_sync_bfly_i32(members, value, lanes, 31);
}
#endif
