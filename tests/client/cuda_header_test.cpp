// libperch's own declarations of the driver, against NVIDIA's.
#include "client/cuda/driver.h"

#include <gtest/gtest.h>

#ifdef PERCH_HAVE_CUDA_H
#include <cuda.h>

namespace perch::cuda {
namespace {

/// Each side has its own enumerations, so they are compared by what they are made of.
template <typename T>
auto plain() {
  if constexpr (std::is_enum_v<T>)
    return std::type_identity<std::underlying_type_t<T>>();
  else if constexpr (std::is_same_v<T, const CUDA_KERNEL_NODE_PARAMS*>)
    return std::type_identity<const KernelNode*>();
  else if constexpr (std::is_enum_v<std::remove_pointer_t<T>>)
    return std::type_identity<std::underlying_type_t<std::remove_pointer_t<T>>*>();
  else
    return std::type_identity<T>();
}

template <typename Return, typename... Parameters>
const char* signature(Return (*)(Parameters...)) {
  return typeid(std::tuple<decltype(plain<Return>()), decltype(plain<Parameters>())...>).name();
}

#define PERCH_QUOTE(name) #name
#define PERCH_COMPARE(name, documented, symbol, parameters)                                                  \
  EXPECT_STREQ(PERCH_QUOTE(documented), #symbol);                                                            \
  EXPECT_STREQ(signature(decltype (&(documented))()), signature(Driver().name)) << #symbol;

TEST(CudaHeader, FunctionsHaveItsSymbolsAndTypes){PERCH_CUDA_FUNCTIONS(PERCH_COMPARE)
#if CUDA_VERSION >= 12000
                                                      PERCH_CUDA_GRAPH_FUNCTIONS(PERCH_COMPARE)
#endif
#if CUDA_VERSION >= 12080
                                                          PERCH_CUDA_RENAMED_FUNCTIONS(PERCH_COMPARE)
#endif
}

TEST(CudaHeader, ModuleFunctionsHaveItsSymbolsAndTypes) {
  PERCH_CUDA_MODULE_FUNCTIONS(PERCH_COMPARE);
}

#if CUDA_VERSION >= 12000
TEST(CudaHeader, AKernelNodeHasItsLayout) {
  using Theirs = CUDA_KERNEL_NODE_PARAMS;
  EXPECT_EQ(sizeof(KernelNode), sizeof(Theirs));
  EXPECT_EQ(offsetof(KernelNode, function), offsetof(Theirs, func));
  EXPECT_EQ(offsetof(KernelNode, grid), offsetof(Theirs, gridDimX));
  EXPECT_EQ(offsetof(KernelNode, block), offsetof(Theirs, blockDimX));
  EXPECT_EQ(offsetof(KernelNode, shared_bytes), offsetof(Theirs, sharedMemBytes));
  EXPECT_EQ(offsetof(KernelNode, parameters), offsetof(Theirs, kernelParams));
  EXPECT_EQ(offsetof(KernelNode, extra), offsetof(Theirs, extra));
  EXPECT_EQ(offsetof(KernelNode, kernel), offsetof(Theirs, kern));
  EXPECT_EQ(offsetof(KernelNode, context), offsetof(Theirs, ctx));
}
#endif

TEST(CudaHeader, ConstantsHaveItsValues) {
  const auto same = [](auto ours, unsigned theirs) { EXPECT_EQ(static_cast<unsigned>(ours), theirs); };
  same(Status::success, CUDA_SUCCESS);
  same(Status::invalid_value, CUDA_ERROR_INVALID_VALUE);
  same(Status::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  same(Status::deinitialized, CUDA_ERROR_DEINITIALIZED);
  same(Status::no_device, CUDA_ERROR_NO_DEVICE);
  same(Status::ecc_uncorrectable, CUDA_ERROR_ECC_UNCORRECTABLE);
  same(Status::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
  same(Status::launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT);
  same(Status::context_is_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  same(Status::assertion, CUDA_ERROR_ASSERT);
  same(Status::hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR);
  same(Status::launch_failed, CUDA_ERROR_LAUNCH_FAILED);
#if CUDA_VERSION >= 13000
  same(Status::contained, CUDA_ERROR_CONTAINED);
  same(Status::tensor_memory_leak, CUDA_ERROR_TENSOR_MEMORY_LEAK);
  same(Status::external_device, CUDA_ERROR_EXTERNAL_DEVICE);
#endif
  same(DeviceAttribute::compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  same(DeviceAttribute::compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  same(DeviceAttribute::multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  same(FunctionAttribute::max_threads_per_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  same(FunctionAttribute::shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  same(FunctionAttribute::most_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  same(DeviceAttribute::most_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  same(PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  same(PointerAttribute::is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED);
  same(PointerAttribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  same(PointerAttribute::range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
  same(PointerAttribute::range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  same(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  same(JitOption::error_log_buffer, CU_JIT_ERROR_LOG_BUFFER);
  same(JitOption::error_log_buffer_size_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  same(memory_type_host, CU_MEMORYTYPE_HOST);
  same(memory_type_device, CU_MEMORYTYPE_DEVICE);
  same(event_disable_timing, CU_EVENT_DISABLE_TIMING);
  same(stream_non_blocking, CU_STREAM_NON_BLOCKING);
}

} // namespace
} // namespace perch::cuda

#else

TEST(CudaHeader, IsPresent) {
  GTEST_SKIP() << "cuda.h was not found";
}

#endif
