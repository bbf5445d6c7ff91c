// The part of OpenCL 1.2 that libperch uses, from a library that is opened at run time.
#pragma once

#include "support/result.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>

namespace perch::opencl {

/// Each entry: our name, and the symbol.
#define PERCH_OPENCL_FUNCTIONS(X)                                                                            \
  X(get_platforms, clGetPlatformIDs)                                                                         \
  X(platform_info, clGetPlatformInfo)                                                                        \
  X(get_devices, clGetDeviceIDs)                                                                             \
  X(device_info, clGetDeviceInfo)                                                                            \
  X(create_context, clCreateContext)                                                                         \
  X(release_context, clReleaseContext)                                                                       \
  X(create_queue, clCreateCommandQueue)                                                                      \
  X(release_queue, clReleaseCommandQueue)                                                                    \
  X(create_buffer, clCreateBuffer)                                                                           \
  X(release_buffer, clReleaseMemObject)                                                                      \
  X(map, clEnqueueMapBuffer)                                                                                 \
  X(unmap, clEnqueueUnmapMemObject)                                                                          \
  X(program_from_source, clCreateProgramWithSource)                                                          \
  X(program_from_binary, clCreateProgramWithBinary)                                                          \
  X(build, clBuildProgram)                                                                                   \
  X(build_info, clGetProgramBuildInfo)                                                                       \
  X(program_info, clGetProgramInfo)                                                                          \
  X(release_program, clReleaseProgram)                                                                       \
  X(create_kernel, clCreateKernel)                                                                           \
  X(kernel_info, clGetKernelWorkGroupInfo)                                                                   \
  X(release_kernel, clReleaseKernel)                                                                         \
  X(set_argument, clSetKernelArg)                                                                            \
  X(launch, clEnqueueNDRangeKernel)                                                                          \
  X(send, clEnqueueWriteBuffer)                                                                              \
  X(receive, clEnqueueReadBuffer)                                                                            \
  X(fill, clEnqueueFillBuffer)                                                                               \
  X(flush, clFlush)                                                                                          \
  X(finish, clFinish)                                                                                        \
  X(wait, clWaitForEvents)                                                                                   \
  X(event_time, clGetEventProfilingInfo)                                                                     \
  X(release_event, clReleaseEvent)

struct Icd {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define PERCH_DECLARE(name, symbol) decltype(&symbol) name = nullptr;
  PERCH_OPENCL_FUNCTIONS(PERCH_DECLARE)
#undef PERCH_DECLARE
  std::string library; // The file that they are in.
};

/// Fails unless the library has every function. It is never unloaded. With no name, it is the OpenCL that the
/// process has already, as under `oclgrind`, or else libOpenCL.so.1.
Result<Icd> load_icd(const std::string& library);

/// "CL_OUT_OF_RESOURCES (-5)"
std::string describe(cl_int status);

/// The answer to one of the queries for text. `ask(size, value, size_needed)` makes the call.
cl_int ask_for_text(std::string& text, const auto& ask) {
  std::size_t size = 0;
  if (const cl_int status = ask(0, nullptr, &size); status != CL_SUCCESS)
    return status;
  text.assign(size, '\0');
  const cl_int status = size > 0 ? ask(size, text.data(), nullptr) : CL_SUCCESS;
  text.erase(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return status;
}

} // namespace perch::opencl
