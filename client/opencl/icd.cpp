#include "client/opencl/icd.h"

#include "client/device/driver_library.h"
#include "client/guest/process.h"

#include <CL/cl_ext.h>

namespace perch::opencl {
namespace {

std::string usual_library() {
  Dl_info found{};
  const void* const function = dlsym(RTLD_DEFAULT, "clGetPlatformIDs");
  // The host may have opened it itself, so it is opened again by name, and then cannot go away.
  if (function && dladdr(function, &found) != 0 && dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
    return found.dli_fname;
  return "libOpenCL.so.1";
}

const char* name_of(cl_int status) {
  switch (status) {
#define PERCH_NAME(code)                                                                                     \
  case code:                                                                                                 \
    return #code;
    PERCH_NAME(CL_DEVICE_NOT_FOUND)
    PERCH_NAME(CL_DEVICE_NOT_AVAILABLE)
    PERCH_NAME(CL_COMPILER_NOT_AVAILABLE)
    PERCH_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    PERCH_NAME(CL_OUT_OF_RESOURCES)
    PERCH_NAME(CL_OUT_OF_HOST_MEMORY)
    PERCH_NAME(CL_BUILD_PROGRAM_FAILURE)
    PERCH_NAME(CL_MAP_FAILURE)
    PERCH_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    PERCH_NAME(CL_INVALID_VALUE)
    PERCH_NAME(CL_INVALID_CONTEXT)
    PERCH_NAME(CL_INVALID_COMMAND_QUEUE)
    PERCH_NAME(CL_INVALID_MEM_OBJECT)
    PERCH_NAME(CL_INVALID_BINARY)
    PERCH_NAME(CL_INVALID_BUILD_OPTIONS)
    PERCH_NAME(CL_INVALID_KERNEL_NAME)
    PERCH_NAME(CL_INVALID_ARG_INDEX)
    PERCH_NAME(CL_INVALID_ARG_SIZE)
    PERCH_NAME(CL_INVALID_KERNEL_ARGS)
    PERCH_NAME(CL_INVALID_WORK_GROUP_SIZE)
    PERCH_NAME(CL_INVALID_WORK_ITEM_SIZE)
    PERCH_NAME(CL_INVALID_BUFFER_SIZE)
    PERCH_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    PERCH_NAME(CL_PLATFORM_NOT_FOUND_KHR)
#undef PERCH_NAME
  default:
    return "OpenCL error";
  }
}

} // namespace

Result<Icd> load_icd(const std::string& library) {
  const Activity::Ticket ticket = postpone_fork();
  Icd icd{.library = library.empty() ? usual_library() : library};
  return gpu::open_driver_library(icd.library).and_then([&](gpu::DriverLibrary opened) -> Result<Icd> {
#define PERCH_FIND(name, symbol) opened.find(icd.name, #symbol);
    PERCH_OPENCL_FUNCTIONS(PERCH_FIND)
#undef PERCH_FIND
    if (opened.missing)
      return failure(icd.library + " is not an OpenCL 1.2 library: it has no " + opened.missing);
    return icd;
  });
}

std::string describe(cl_int status) {
  return name_of(status) + (" (" + std::to_string(status) + ")");
}

} // namespace perch::opencl
