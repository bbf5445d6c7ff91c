// The part of the CUDA driver API that libperch uses, declared here so that it builds with no toolkit. A test
// compares all of it with cuda.h.
#pragma once

#include "support/result.h"

#include <array>
#include <cstddef>
#include <string>

// The driver's opaque handles, under its own names.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUkern_st;
struct CUmod_st;
struct CUstream_st;

namespace perch::cuda {

using Address = unsigned long long;

enum class Status : unsigned {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  deinitialized = 4,
  no_device = 100,
  ecc_uncorrectable = 214,
  contained = 226,
  illegal_address = 700,
  launch_timeout = 702,
  context_is_destroyed = 709,
  assertion = 710,
  hardware_stack_error = 714,
  launch_failed = 719,
  tensor_memory_leak = 721,
  external_device = 911,
};

enum class DeviceAttribute : unsigned {
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  most_shared_bytes = 97 // For one block of a kernel that asks for more than usual.
};
enum class FunctionAttribute : unsigned {
  max_threads_per_block = 0,
  shared_bytes = 1,
  most_dynamic_shared_bytes = 8
};
enum class PointerAttribute : unsigned {
  memory_type = 2,
  is_managed = 8,
  device_ordinal = 9,
  range_start = 11,
  range_size = 12
};
enum class CaptureMode : unsigned { relaxed = 2 };
enum class JitOption : unsigned { error_log_buffer = 5, error_log_buffer_size_bytes = 6 };
inline constexpr unsigned memory_type_host = 1;
inline constexpr unsigned memory_type_device = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;

/// CUDA_KERNEL_NODE_PARAMS_v2
struct KernelNode {
  CUfunc_st* function = nullptr;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
  CUkern_st* kernel = nullptr;
  CUctx_st* context = nullptr;
};

/// Each entry: our name, the documented name, the symbol that cuda.h maps it to, and the parameters.
#define PERCH_CUDA_FUNCTIONS(X)                                                                              \
  X(init, cuInit, cuInit, (unsigned))                                                                        \
  X(error_name, cuGetErrorName, cuGetErrorName, (Status, const char**))                                      \
  X(get_device, cuDeviceGet, cuDeviceGet, (int*, int))                                                       \
  X(device_name, cuDeviceGetName, cuDeviceGetName, (char*, int, int))                                        \
  X(device_attribute, cuDeviceGetAttribute, cuDeviceGetAttribute, (int*, DeviceAttribute, int))              \
  X(total_memory, cuDeviceTotalMem, cuDeviceTotalMem_v2, (std::size_t*, int))                                \
  X(retain_context, cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, (CUctx_st**, int))                   \
  X(release_context, cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, (int))                         \
  X(push_context, cuCtxPushCurrent, cuCtxPushCurrent_v2, (CUctx_st*))                                        \
  X(pop_context, cuCtxPopCurrent, cuCtxPopCurrent_v2, (CUctx_st**))                                          \
  X(load_module, cuModuleLoadDataEx, cuModuleLoadDataEx,                                                     \
    (CUmod_st**, const void*, unsigned, JitOption*, void**))                                                 \
  X(unload_module, cuModuleUnload, cuModuleUnload, (CUmod_st*))                                              \
  X(get_function, cuModuleGetFunction, cuModuleGetFunction, (CUfunc_st**, CUmod_st*, const char*))           \
  X(function_attribute, cuFuncGetAttribute, cuFuncGetAttribute, (int*, FunctionAttribute, CUfunc_st*))       \
  X(pointer_attribute, cuPointerGetAttribute, cuPointerGetAttribute, (void*, PointerAttribute, Address))     \
  X(pointer_attributes, cuPointerGetAttributes, cuPointerGetAttributes,                                      \
    (unsigned, PointerAttribute*, void**, Address))                                                          \
  X(allocate, cuMemAlloc, cuMemAlloc_v2, (Address*, std::size_t))                                            \
  X(deallocate, cuMemFree, cuMemFree_v2, (Address))                                                          \
  X(allocate_pinned, cuMemHostAlloc, cuMemHostAlloc, (void**, std::size_t, unsigned))                        \
  X(deallocate_pinned, cuMemFreeHost, cuMemFreeHost, (void*))                                                \
  X(create_stream, cuStreamCreate, cuStreamCreate, (CUstream_st**, unsigned))                                \
  X(destroy_stream, cuStreamDestroy, cuStreamDestroy_v2, (CUstream_st*))                                     \
  X(synchronize, cuStreamSynchronize, cuStreamSynchronize, (CUstream_st*))                                   \
  X(create_event, cuEventCreate, cuEventCreate, (CUevent_st**, unsigned))                                    \
  X(destroy_event, cuEventDestroy, cuEventDestroy_v2, (CUevent_st*))                                         \
  X(record, cuEventRecord, cuEventRecord, (CUevent_st*, CUstream_st*))                                       \
  X(stream_wait, cuStreamWaitEvent, cuStreamWaitEvent, (CUstream_st*, CUevent_st*, unsigned))                \
  X(host_wait, cuEventSynchronize, cuEventSynchronize, (CUevent_st*))                                        \
  X(send, cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (Address, const void*, std::size_t, CUstream_st*))        \
  X(receive, cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (void*, Address, std::size_t, CUstream_st*))           \
  X(fill, cuMemsetD8Async, cuMemsetD8Async, (Address, unsigned char, std::size_t, CUstream_st*))             \
  X(launch, cuLaunchKernel, cuLaunchKernel,                                                                  \
    (CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream_st*, void**, \
     void**))

/// A driver before 12.0 lacks some of these. Then all are null, and kernels are launched one by one.
#define PERCH_CUDA_GRAPH_FUNCTIONS(X)                                                                        \
  X(create_graph, cuGraphCreate, cuGraphCreate, (CUgraph_st**, unsigned))                                    \
  X(destroy_graph, cuGraphDestroy, cuGraphDestroy, (CUgraph_st*))                                            \
  X(add_kernel_node, cuGraphAddKernelNode, cuGraphAddKernelNode_v2,                                          \
    (CUgraphNode_st**, CUgraph_st*, CUgraphNode_st* const*, std::size_t, const KernelNode*))                 \
  X(instantiate_graph, cuGraphInstantiate, cuGraphInstantiateWithFlags,                                      \
    (CUgraphExec_st**, CUgraph_st*, unsigned long long))                                                     \
  X(destroy_instance, cuGraphExecDestroy, cuGraphExecDestroy, (CUgraphExec_st*))                             \
  X(launch_graph, cuGraphLaunch, cuGraphLaunch, (CUgraphExec_st*, CUstream_st*))                             \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode,             \
    (CaptureMode*))

/// A driver before 12.8 has this under its documented name, with the same parameters.
#define PERCH_CUDA_RENAMED_FUNCTIONS(X)                                                                      \
  X(elapsed_time, cuEventElapsedTime, cuEventElapsedTime_v2, (float*, CUevent_st*, CUevent_st*))

/// Only hand-written kernels need these, so a library may lack them. Then they are null.
#define PERCH_CUDA_MODULE_FUNCTIONS(X)                                                                       \
  X(get_global, cuModuleGetGlobal, cuModuleGetGlobal_v2, (Address*, std::size_t*, CUmod_st*, const char*))   \
  X(set_function_attribute, cuFuncSetAttribute, cuFuncSetAttribute, (CUfunc_st*, FunctionAttribute, int))

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define PERCH_DECLARE(name, documented, symbol, parameters) Status(*name) parameters = nullptr;
  PERCH_CUDA_FUNCTIONS(PERCH_DECLARE)
  PERCH_CUDA_GRAPH_FUNCTIONS(PERCH_DECLARE)
  PERCH_CUDA_RENAMED_FUNCTIONS(PERCH_DECLARE)
  PERCH_CUDA_MODULE_FUNCTIONS(PERCH_DECLARE)
#undef PERCH_DECLARE
};

/// Fails unless the library has all that a call needs. The library is never unloaded.
Result<Driver> load_driver(const std::string& library);

/// "CUDA_ERROR_OUT_OF_MEMORY (2)"
std::string describe(const Driver& driver, Status status);

/// Whether every later call in the context will fail too.
bool is_sticky(Status status);

} // namespace perch::cuda
