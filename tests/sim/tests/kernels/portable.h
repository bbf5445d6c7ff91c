// What lets one source be built by nvcc, by clang for NVPTX, and for the host.
#pragma once

#if defined(__CUDACC__)
#define DEVICE __device__
#define KERNEL extern "C" __global__
#define THREAD_INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#elif defined(__NVPTX__)
#define DEVICE
#define KERNEL extern "C" __attribute__((nvptx_kernel))
#define THREAD_INDEX                                                                                         \
  (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x())
#else
#define DEVICE
#endif

namespace samples {

using U8 = unsigned char;
using U16 = unsigned short;
using U32 = unsigned;
using U64 = unsigned long long;
using U128 = __uint128_t;
using S8 = signed char;
using S16 = short;
using S32 = int;
using S64 = long long;
using S128 = __int128_t;

template <typename To, typename From>
DEVICE To same_bits(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

} // namespace samples
