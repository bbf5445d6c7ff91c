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

TEST(CudaHeader, FunctionsHaveItsSymbolsAndTypes){PERCH_CUDA_FUNCTIONS(PERCH_COMPARE)}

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
  same(PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  same(JitOption::error_log_buffer, CU_JIT_ERROR_LOG_BUFFER);
  same(JitOption::error_log_buffer_size_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  same(memory_type_host, CU_MEMORYTYPE_HOST);
  same(stream_non_blocking, CU_STREAM_NON_BLOCKING);
}

} // namespace
} // namespace perch::cuda

#else

TEST(CudaHeader, IsPresent) {
  GTEST_SKIP() << "cuda.h was not found";
}

#endif
