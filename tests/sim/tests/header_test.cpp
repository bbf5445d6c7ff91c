// The simulator as a client of NVIDIA's own header sees it, where there is one.
#include "tests/sim/core/fault.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

namespace {

#if CUDA_VERSION >= 12000

#define ASSERT_OK(call) ASSERT_EQ(call, CUDA_SUCCESS)

TEST(Header, StatusesHaveTheirNames) {
  const char* text = nullptr;
#define CHECK_STATUS(name, cuda_name, value, description)                                                    \
  ASSERT_OK(cuGetErrorName(cuda_name, &text));                                                               \
  EXPECT_STREQ(text, #cuda_name);
  PERCH_SIM_STATUSES(CHECK_STATUS)
  EXPECT_EQ(cuGetErrorString(CUDA_ERROR_MAP_FAILED, &text), CUDA_ERROR_INVALID_VALUE);
}

template <typename... Functions>
void link_against(Functions*... functions) {
  [[maybe_unused]] static const void* volatile addresses[] = {reinterpret_cast<const void*>(functions)...};
}

// The header's macros turn each name into its versioned one, so this file links only if those are exported.
[[gnu::used]] void link_every_call() {
  link_against(cuInit, cuDriverGetVersion, cuGetErrorName, cuGetErrorString, cuDeviceGetCount, cuDeviceGet,
               cuDeviceGetName, cuDeviceGetAttribute, cuDeviceTotalMem, cuDevicePrimaryCtxRetain,
               cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxGetState, cuCtxPushCurrent, cuCtxPopCurrent,
               cuCtxGetCurrent, cuCtxSetCurrent, cuCtxGetDevice, cuCtxSynchronize, cuModuleLoadData,
               cuModuleLoadDataEx, cuModuleUnload, cuModuleGetFunction, cuModuleGetGlobal, cuFuncGetAttribute,
               cuFuncSetAttribute, cuLaunchKernel, cuMemAlloc, cuMemFree, cuMemGetInfo, cuMemGetAddressRange,
               cuMemAllocHost, cuMemHostAlloc, cuMemFreeHost, cuPointerGetAttribute, cuPointerGetAttributes,
               cuMemcpyHtoD, cuMemcpyDtoH, cuMemcpyDtoD, cuMemcpyHtoDAsync, cuMemcpyDtoHAsync,
               cuMemcpyDtoDAsync, cuMemsetD8, cuMemsetD16, cuMemsetD32, cuMemsetD8Async, cuMemsetD16Async,
               cuMemsetD32Async, cuStreamCreate, cuStreamDestroy, cuStreamSynchronize, cuStreamQuery,
               cuStreamWaitEvent, cuEventCreate, cuEventDestroy, cuEventRecord, cuEventSynchronize,
               cuEventQuery, cuEventElapsedTime, cuMemAllocManaged, cuMemcpy, cuMemcpyAsync, cuMemcpy2D,
               cuMemcpy2DAsync, cuStreamBeginCapture, cuStreamEndCapture, cuStreamIsCapturing,
               cuThreadExchangeStreamCaptureMode, cuGraphCreate, cuGraphDestroy, cuGraphAddEmptyNode,
               cuGraphAddKernelNode, cuGraphKernelNodeSetParams, cuGraphGetNodes, cuGraphInstantiate,
               cuGraphExecDestroy, cuGraphExecKernelNodeSetParams, cuGraphExecUpdate, cuGraphUpload,
               cuGraphLaunch);
}

TEST(Header, DeviceAttributes) {
  ASSERT_OK(cuInit(0));
  const std::pair<CUdevice_attribute, int> attributes[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 8},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152},
      {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 1}};
  for (const auto& [attribute, expected] : attributes) {
    int value = -1;
    ASSERT_OK(cuDeviceGetAttribute(&value, attribute, 0));
    EXPECT_EQ(value, expected) << attribute;
  }
}

TEST(Header, ModulesAndPointers) {
  CUcontext context = nullptr;
  ASSERT_OK(cuInit(0));
  ASSERT_OK(cuDevicePrimaryCtxRetain(&context, 0));
  ASSERT_OK(cuCtxPushCurrent(context));

  CUmodule module = nullptr;
  char log[80] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  EXPECT_EQ(cuModuleLoadDataEx(&module, ".version 9.9", 2, options, values),
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  EXPECT_STREQ(log, "PTX version 9.9 is newer than the driver");

  CUfunction function = nullptr;
  ASSERT_OK(cuModuleLoadData(
      &module, ".version 6.0 .target sm_70 .address_size 64 .const .b8 c[5];"
               ".entry k() .maxntid 96 { .local .b8 l[24]; .shared .b8 s[7]; st.shared.u8 [s], 1; }"));
  ASSERT_OK(cuModuleGetFunction(&function, module, "k"));
  const std::pair<CUfunction_attribute, int> attributes[] = {{CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 96},
                                                             {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 7},
                                                             {CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, 5},
                                                             {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 24},
                                                             {CU_FUNC_ATTRIBUTE_PTX_VERSION, 70}};
  for (const auto& [attribute, expected] : attributes) {
    int value = -1;
    ASSERT_OK(cuFuncGetAttribute(&value, attribute, function));
    EXPECT_EQ(value, expected) << attribute;
  }

  CUdeviceptr data = 0;
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  size_t size = 0;
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* answers[] = {&type, &size};
  ASSERT_OK(cuMemAlloc(&data, 12));
  ASSERT_OK(cuPointerGetAttributes(2, asked, answers, data + 4));
  EXPECT_EQ(type, CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(size, 12U);

  const int words[] = {1, 2, 3, 4, 5, 6};
  int column[2] = {};
  const CUDA_MEMCPY2D copy{.srcXInBytes = 4,
                           .srcY = 1,
                           .srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = words,
                           .srcPitch = 8,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = data,
                           .dstPitch = 4,
                           .WidthInBytes = 4,
                           .Height = 2};
  ASSERT_OK(cuMemcpy2D(&copy));
  ASSERT_OK(cuMemcpyDtoH(column, data, sizeof column));
  EXPECT_EQ(column[0] * 10 + column[1], 46);

  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  CUgraphExecUpdateResultInfo update{};
  const CUDA_KERNEL_NODE_PARAMS parameters{function, 2000, 1, 1, 1, 1, 1};
  ASSERT_OK(cuGraphCreate(&graph, 0));
  ASSERT_OK(cuGraphAddEmptyNode(&node, graph, nullptr, 0));
  ASSERT_OK(cuGraphInstantiate(&executable, graph, 0));
  ASSERT_OK(cuGraphCreate(&graph, 0));
  ASSERT_OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  EXPECT_EQ(cuGraphExecUpdate(executable, graph, &update), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(update.result, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  EXPECT_EQ(update.errorNode, node);

  ASSERT_OK(cuCtxPopCurrent(&context));
  ASSERT_OK(cuDevicePrimaryCtxRelease(0));
}

#else

TEST(Header, Declarations) {
  GTEST_SKIP() << "no cuda.h of version 12 or later was found";
}

#endif

} // namespace
