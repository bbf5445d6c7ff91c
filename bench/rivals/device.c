// As a scientist would do it: allocate once, then copy from and to ordinary memory around each call.
#include "device.h"

#include "../kernels/array.h"
#include "library.h"

int cuInit(unsigned flags);
int cuDeviceGet(int* device, int ordinal);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxSetCurrent(void* context);
int cuModuleLoadData(void** module, const void* image);
int cuModuleGetFunction(void** function, void* module, const char* name);
int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments,
                   void** extra);
int cuMemAlloc_v2(void** device, size_t bytes);
int cuMemcpyHtoD_v2(void* device, const void* host, size_t bytes);
int cuMemcpyDtoH_v2(void* host, const void* device, size_t bytes);
int cuMemsetD32_v2(void* device, unsigned value, size_t count);
int cuEventCreate(void** event, unsigned flags);
int cuEventRecord(void* event, void* stream);
int cuEventSynchronize(void* event);
int cuEventElapsedTime(float* milliseconds, void* start, void* end);

static void* driver;
static void* start;
static void* end;

static void* load_kernels(void) {
  const char* path = getenv("BENCH_PTX");
  FILE* file = path ? fopen(path, "r") : NULL;
  char* text = NULL;
  size_t capacity = 0;
  if (!file || getdelim(&text, &capacity, '\0', file) < 0) {
    fputs("BENCH_PTX does not name a file that can be read\n", stderr);
    exit(1);
  }
  fclose(file);
  void* module = NULL;
  CALL(driver, cuModuleLoadData, &module, text);
  free(text);
  return module;
}

static unsigned blocks(unsigned threads, unsigned block) {
  return (threads + block - 1) / block;
}

void launch(const char* kernel, Shape threads, Shape block, void** arguments) {
  // A program has one kernel.
  static void* function;
  if (!function)
    CALL(driver, cuModuleGetFunction, &function, load_kernels(), kernel);
  CALL(driver, cuLaunchKernel, function, blocks(threads.x, block.x), blocks(threads.y, block.y),
       blocks(threads.z, block.z), block.x, block.y, block.z, 0, NULL, arguments, NULL);
}

void fill_words(void* device, unsigned value, size_t count) {
  CALL(driver, cuMemsetD32_v2, device, value, count);
}

static void start_device(Array* arrays, int count) {
  driver = open_library("PERCH_CUDA_LIBRARY", "libcuda.so.1");
  int device = 0;
  void* context = NULL;
  CALL(driver, cuInit, 0);
  CALL(driver, cuDeviceGet, &device, 0);
  CALL(driver, cuDevicePrimaryCtxRetain, &context, device);
  CALL(driver, cuCtxSetCurrent, context);
  CALL(driver, cuEventCreate, &start, 0);
  CALL(driver, cuEventCreate, &end, 0);
  for (int i = 0; i < count; i++)
    CALL(driver, cuMemAlloc_v2, &arrays[i].data, arrays[i].bytes);
}

void rival_send(Array* arrays, int count) {
  if (!driver)
    start_device(arrays, count);
  for (int i = 0; i < count; i++)
    if (arrays[i].is_read)
      CALL(driver, cuMemcpyHtoD_v2, arrays[i].data, arrays[i].host, arrays[i].bytes);
  CALL(driver, cuEventRecord, start, NULL);
}

double rival_fetch(Array* arrays, int count) {
  CALL(driver, cuEventRecord, end, NULL);
  CALL(driver, cuEventSynchronize, end);
  for (int i = 0; i < count; i++)
    if (arrays[i].is_written)
      CALL(driver, cuMemcpyDtoH_v2, arrays[i].host, arrays[i].data, arrays[i].bytes);
  float milliseconds = 0;
  CALL(driver, cuEventElapsedTime, &milliseconds, start, end);
  return milliseconds / 1000.0;
}
