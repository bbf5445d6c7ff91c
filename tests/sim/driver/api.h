// What libcuda.so.1 exports, under the names that cuda.h maps the documented ones to. A handle is a number
// that is never used twice, so that a stale one is always caught.
#pragma once

#include "tests/sim/core/fault.h"

#include <array>
#include <cstddef>
#include <cstdint>

namespace perch::sim {

using Handle = uintptr_t;
using Address = unsigned long long;

/// CUDA_KERNEL_NODE_PARAMS_v1. The second version adds two fields that matter only when `function` is null.
struct KernelNodeParameters {
  Handle function;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
  void** arguments;
  void** extra;
};

/// CUgraphExecUpdateResultInfo.
struct GraphUpdateResult {
  int result = 0;
  Handle error_node = 0;
  Handle error_from_node = 0;
};

/// CUDA_MEMCPY2D.
struct Copy2D {
  struct Side {
    size_t x; ///< In bytes.
    size_t y;
    unsigned type; ///< CUmemorytype.
    const void* host;
    Address device;
    Handle array;
    size_t pitch;
  };

  Side from;
  Side to;
  size_t width; ///< In bytes.
  size_t height;
};

#pragma GCC visibility push(default)
extern "C" {

Status cuInit(unsigned flags);
Status cuDriverGetVersion(int* version);
Status cuGetErrorName(Status status, const char** name);
Status cuGetErrorString(Status status, const char** description);

Status cuDeviceGetCount(int* count);
Status cuDeviceGet(int* device, int ordinal);
Status cuDeviceGetName(char* name, int capacity, int device);
Status cuDeviceGetAttribute(int* value, int attribute, int device);
Status cuDeviceTotalMem_v2(size_t* bytes, int device);

Status cuDevicePrimaryCtxRetain(Handle* context, int device);
Status cuDevicePrimaryCtxRelease_v2(int device);
Status cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active);
Status cuCtxPushCurrent_v2(Handle context);
Status cuCtxPopCurrent_v2(Handle* context);
Status cuCtxGetCurrent(Handle* context);
Status cuCtxSetCurrent(Handle context);
Status cuCtxGetDevice(int* device);
Status cuCtxSynchronize();

Status cuModuleLoadData(Handle* module, const void* image);
Status cuModuleLoadDataEx(Handle* module, const void* image, unsigned count, const int* options,
                          void** values);
Status cuModuleUnload(Handle module);
Status cuModuleGetFunction(Handle* function, Handle module, const char* name);
Status cuModuleGetGlobal_v2(Address* address, size_t* size, Handle module, const char* name);
Status cuFuncGetAttribute(int* value, int attribute, Handle function);
Status cuFuncSetAttribute(Handle function, int attribute, int value);
Status cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream,
                      void** arguments, void** extra);

Status cuMemAlloc_v2(Address* address, size_t size);
Status cuMemAllocManaged(Address* address, size_t size, unsigned flags);
Status cuMemFree_v2(Address address);
Status cuMemGetInfo_v2(size_t* available, size_t* total);
Status cuMemGetAddressRange_v2(Address* base, size_t* size, Address address);
Status cuMemAllocHost_v2(void** pointer, size_t size);
Status cuMemHostAlloc(void** pointer, size_t size, unsigned flags);
Status cuMemFreeHost(void* pointer);
Status cuPointerGetAttribute(void* value, int attribute, Address address);
Status cuPointerGetAttributes(unsigned count, const int* attributes, void** values, Address address);

Status cuMemcpy(Address to, Address from, size_t size);
Status cuMemcpyHtoD_v2(Address to, const void* from, size_t size);
Status cuMemcpyDtoH_v2(void* to, Address from, size_t size);
Status cuMemcpyDtoD_v2(Address to, Address from, size_t size);
Status cuMemcpy2D_v2(const Copy2D* request);
Status cuMemcpyAsync(Address to, Address from, size_t size, Handle stream);
Status cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t size, Handle stream);
Status cuMemcpyDtoHAsync_v2(void* to, Address from, size_t size, Handle stream);
Status cuMemcpyDtoDAsync_v2(Address to, Address from, size_t size, Handle stream);
Status cuMemcpy2DAsync_v2(const Copy2D* request, Handle stream);
Status cuMemsetD8_v2(Address to, unsigned char value, size_t count);
Status cuMemsetD16_v2(Address to, unsigned short value, size_t count);
Status cuMemsetD32_v2(Address to, unsigned value, size_t count);
Status cuMemsetD8Async(Address to, unsigned char value, size_t count, Handle stream);
Status cuMemsetD16Async(Address to, unsigned short value, size_t count, Handle stream);
Status cuMemsetD32Async(Address to, unsigned value, size_t count, Handle stream);

Status cuStreamCreate(Handle* stream, unsigned flags);
Status cuStreamDestroy_v2(Handle stream);
Status cuStreamSynchronize(Handle stream);
Status cuStreamQuery(Handle stream);
Status cuStreamWaitEvent(Handle stream, Handle event, unsigned flags);
Status cuEventCreate(Handle* event, unsigned flags);
Status cuEventDestroy_v2(Handle event);
Status cuEventRecord(Handle event, Handle stream);
Status cuEventSynchronize(Handle event);
Status cuEventQuery(Handle event);
Status cuEventElapsedTime(float* milliseconds, Handle start, Handle end);
Status cuEventElapsedTime_v2(float* milliseconds, Handle start, Handle end);

Status cuStreamBeginCapture_v2(Handle stream, int mode);
Status cuStreamEndCapture(Handle stream, Handle* graph);
Status cuStreamIsCapturing(Handle stream, int* status);
Status cuThreadExchangeStreamCaptureMode(int* mode);

// Drivers before 12.0 have only the names without _v2.
Status cuGraphCreate(Handle* graph, unsigned flags);
Status cuGraphDestroy(Handle graph);
Status cuGraphAddEmptyNode(Handle* node, Handle graph, const Handle* dependencies, size_t count);
Status cuGraphAddKernelNode(Handle* node, Handle graph, const Handle* dependencies, size_t count,
                            const KernelNodeParameters* parameters);
Status cuGraphAddKernelNode_v2(Handle* node, Handle graph, const Handle* dependencies, size_t count,
                               const KernelNodeParameters* parameters);
Status cuGraphKernelNodeSetParams(Handle node, const KernelNodeParameters* parameters);
Status cuGraphKernelNodeSetParams_v2(Handle node, const KernelNodeParameters* parameters);
Status cuGraphGetNodes(Handle graph, Handle* nodes, size_t* count);
Status cuGraphInstantiateWithFlags(Handle* executable, Handle graph, unsigned long long flags);
Status cuGraphExecDestroy(Handle executable);
Status cuGraphExecKernelNodeSetParams(Handle executable, Handle node, const KernelNodeParameters* parameters);
Status cuGraphExecKernelNodeSetParams_v2(Handle executable, Handle node,
                                         const KernelNodeParameters* parameters);
Status cuGraphExecUpdate(Handle executable, Handle graph, Handle* error_node, int* result);
Status cuGraphExecUpdate_v2(Handle executable, Handle graph, GraphUpdateResult* result);
Status cuGraphUpload(Handle executable, Handle stream);
Status cuGraphLaunch(Handle executable, Handle stream);

/// The simulator's own: the present value of one of the totals, or -1 for an unknown name. Not a driver call.
int64_t perch_sim_total(const char* name);

} // extern "C"
#pragma GCC visibility pop

} // namespace perch::sim
