#include "client/cuda/driver.h"

#include "client/device/driver_library.h"
#include "client/guest/process.h"

namespace perch::cuda {

Result<Driver> load_driver(const std::string& library) {
  const Activity::Ticket ticket = postpone_fork();
  Result<gpu::DriverLibrary> opened = gpu::open_driver_library(library);
  if (!opened)
    return failure(opened.error());

  Driver driver;
  const char*& missing = opened->missing;
#define PERCH_FIND(name, documented, symbol, parameters) opened->find(driver.name, #symbol);
  PERCH_CUDA_FUNCTIONS(PERCH_FIND)
#define PERCH_FIND_EITHER(name, documented, symbol, parameters)                                              \
  opened->find(driver.name, dlsym(opened->handle, #symbol) ? #symbol : #documented);
  PERCH_CUDA_RENAMED_FUNCTIONS(PERCH_FIND_EITHER)
#undef PERCH_FIND_EITHER
  if (missing)
    return failure(library + " is not a CUDA driver: it has no " + missing);

  PERCH_CUDA_MODULE_FUNCTIONS(PERCH_FIND)
  missing = nullptr;

  const Driver without_graphs = driver;
  PERCH_CUDA_GRAPH_FUNCTIONS(PERCH_FIND)
#undef PERCH_FIND
  return missing ? without_graphs : driver;
}

std::string describe(const Driver& driver, Status status) {
  const char* name = nullptr;
  if (driver.error_name(status, &name) != Status::success || !name)
    name = "CUDA error";
  return std::string(name) + " (" + std::to_string(static_cast<unsigned>(status)) + ")";
}

bool is_sticky(Status status) {
  switch (status) {
  case Status::deinitialized:
  case Status::ecc_uncorrectable:
  case Status::contained:
  case Status::illegal_address:
  case Status::launch_timeout:
  case Status::context_is_destroyed:
  case Status::assertion:
  case Status::tensor_memory_leak:
  case Status::external_device:
    return true;
  default:
    return status >= Status::hardware_stack_error && status <= Status::launch_failed;
  }
}

} // namespace perch::cuda
