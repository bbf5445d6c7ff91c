// The host's side of by_hand.cl. It allocates once, and copies from and to ordinary memory around each call.
// PERCH_OPENCL_LIBRARY may name the ICD loader, and PERCH_OPENCL_DEVICE the device's place, such as 0:1.
#include "../kernels/array.h"
#include "library.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// Calls one whose last parameter takes the status.
#define CREATE(function, ...)                                                                                \
  ({                                                                                                         \
    cl_int status = 0;                                                                                       \
    void* created = FUNCTION(loader, function)(__VA_ARGS__, &status);                                        \
    require(status, #function);                                                                              \
    created;                                                                                                 \
  })

enum { most_handles = 16 };

static const char source[] = {
#embed "by_hand.cl"
    , 0};

static void* loader;
static cl_command_queue queue;
static cl_program program;
static cl_event first;
static cl_event last;

static cl_device_id find_device(void) {
  char* rest = getenv("PERCH_OPENCL_DEVICE");
  const unsigned long platform = rest ? strtoul(rest, &rest, 10) : 0;
  const unsigned long device = rest && *rest ? strtoul(rest + 1, NULL, 10) : 0;
  require(platform >= most_handles || device >= most_handles, "reading PERCH_OPENCL_DEVICE");
  cl_platform_id platforms[most_handles] = {0};
  cl_device_id devices[most_handles] = {0};
  CALL(loader, clGetPlatformIDs, most_handles, platforms, NULL);
  CALL(loader, clGetDeviceIDs, platforms[platform], CL_DEVICE_TYPE_ALL, most_handles, devices, NULL);
  return devices[device];
}

static void start_device(Array* arrays, int count) {
  loader = open_library("PERCH_OPENCL_LIBRARY", "libOpenCL.so.1");
  cl_device_id device = find_device();
  cl_context context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
  queue = CREATE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
  program = CREATE(clCreateProgramWithSource, context, 1, (const char*[]){source}, NULL);
  CALL(loader, clBuildProgram, program, 1, &device, "-cl-std=CL1.2", NULL, NULL);
  for (int i = 0; i < count; i++)
    arrays[i].data = CREATE(clCreateBuffer, context, CL_MEM_READ_WRITE, arrays[i].bytes, NULL);
}

void rival_send(Array* arrays, int count) {
  if (!loader)
    start_device(arrays, count);
  for (int i = 0; i < count; i++)
    if (arrays[i].is_read)
      CALL(loader, clEnqueueWriteBuffer, queue, arrays[i].data, CL_TRUE, 0, arrays[i].bytes, arrays[i].host,
           0, NULL, NULL);
}

double rival_fetch(Array* arrays, int count) {
  for (int i = 0; i < count; i++)
    if (arrays[i].is_written)
      CALL(loader, clEnqueueReadBuffer, queue, arrays[i].data, CL_TRUE, 0, arrays[i].bytes, arrays[i].host, 0,
           NULL, NULL);
  cl_ulong start = 0;
  cl_ulong end = 0;
  CALL(loader, clGetEventProfilingInfo, first, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  CALL(loader, clGetEventProfilingInfo, last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  first = NULL;
  return (double)(end - start) / 1e9;
}

// Over a line or a square of side n. A kernel takes n, and then the buffers up to the null.
static void launch(const char* name, cl_uint dimensions, int n, void** buffers) {
  static cl_kernel kernel; // A program has one.
  if (!kernel)
    kernel = CREATE(clCreateKernel, program, name);
  CALL(loader, clSetKernelArg, kernel, 0, sizeof n, &n);
  for (int i = 0; buffers[i]; i++)
    CALL(loader, clSetKernelArg, kernel, i + 1, sizeof(cl_mem), &buffers[i]);
  const size_t local[] = {dimensions == 1 ? 256 : 32, 8};
  const size_t global[] = {(n + local[0] - 1) / local[0] * local[0],
                           (n + local[1] - 1) / local[1] * local[1]};
  CALL(loader, clEnqueueNDRangeKernel, queue, kernel, dimensions, NULL, global, local, 0, NULL, &last);
  first = first ? first : last;
}

void opencl_matmul_float(int n, void* a, void* b, void* c) {
  launch("matmul_float", 2, n, (void*[]){a, b, c, NULL});
}

void opencl_convolution_2d(int n, void* image, void* filter, void* out) {
  launch("convolution_2d", 2, n, (void*[]){image, filter, out, NULL});
}

void opencl_heat_2d(int n, int steps, void* a, void* b) {
  for (int step = 0; step < steps; step++) {
    launch("heat_2d", 2, n, (void*[]){a, b, NULL});
    launch("heat_2d", 2, n, (void*[]){b, a, NULL});
  }
}

void opencl_axpy(long n, void* x, void* y) {
  launch("axpy", 1, (int)n, (void*[]){x, y, NULL});
}

void opencl_matvec(int n, void* a, void* x, void* y) {
  launch("matvec", 1, n, (void*[]){a, x, y, NULL});
}

void opencl_transpose(int n, void* a, void* b) {
  launch("transpose", 2, n, (void*[]){a, b, NULL});
}
