// Initialisation, and what the driver says about itself and its one device.
#include "tests/sim/core/limits.h"
#include "tests/sim/driver/call.h"

#include <cstdio>

namespace perch::sim {
namespace {

struct StatusText {
  Status status;
  const char* name;
  const char* description;
};

constexpr StatusText status_texts[] = {
#define PERCH_SIM_TEXT(name, cuda_name, value, description) {Status::name, #cuda_name, description},
    PERCH_SIM_STATUSES(PERCH_SIM_TEXT)
#undef PERCH_SIM_TEXT
};

Status describe(Status status, const char* StatusText::* field, const char** text) {
  if (!text)
    return Status::invalid_value;
  *text = nullptr;
  for (const StatusText& entry : status_texts)
    if (entry.status == status)
      *text = entry.*field;
  return *text ? Status::success : Status::invalid_value;
}

constexpr int last_device_attribute = 147;

/// By CUdevice_attribute. The others, nearly all of them features that the device lacks, are zero.
constexpr std::pair<int, unsigned> device_attributes[] = {
    {1, limits::block_threads},
    {2, limits::block[0]},
    {3, limits::block[1]},
    {4, limits::block[2]},
    {5, limits::grid[0]},
    {6, limits::grid[1]},
    {7, limits::grid[2]},
    {8, limits::shared_bytes},
    {9, limits::constant_bytes},
    {10, warp_size},
    {11, INT32_MAX}, // MAX_PITCH
    {12, 65536},     // MAX_REGISTERS_PER_BLOCK
    {13, 1'400'000}, // CLOCK_RATE
    {15, 1},         // GPU_OVERLAP
    {16, limits::multiprocessors},
    {31, 1},         // CONCURRENT_KERNELS
    {36, 1'200'000}, // MEMORY_CLOCK_RATE
    {37, 256},       // GLOBAL_MEMORY_BUS_WIDTH
    {38, 2 << 20},   // L2_CACHE_SIZE
    {39, 2048},      // MAX_THREADS_PER_MULTIPROCESSOR
    {40, 2},         // ASYNC_ENGINE_COUNT
    {41, 1},         // UNIFIED_ADDRESSING
    {75, limits::compute_capability / 10},
    {76, limits::compute_capability % 10},
    {81, 164 * 1024},                      // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
    {82, 65536},                           // MAX_REGISTERS_PER_MULTIPROCESSOR
    {83, 1},                               // MANAGED_MEMORY
    {87, 2},                               // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
    {89, 1},                               // CONCURRENT_MANAGED_ACCESS
    {97, limits::shared_bytes_on_request}, // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    {106, 32},                             // MAX_BLOCKS_PER_MULTIPROCESSOR
};

} // namespace

Status cuInit(unsigned flags) {
  return call(__func__, {Needs::nothing, Status::no_device}, [&](Driver&) {
    if (flags != 0)
      violate(Status::invalid_value, "the flags must be 0");
    mark_initialised();
  });
}

Status cuDriverGetVersion(int* version) {
  return call(__func__, {Needs::nothing, Status::unknown},
              [&](Driver&) { *non_null(version) = limits::driver_version; });
}

Status cuGetErrorName(Status status, const char** name) {
  return describe(status, &StatusText::name, name);
}

Status cuGetErrorString(Status status, const char** description) {
  return describe(status, &StatusText::description, description);
}

Status cuDeviceGetCount(int* count) {
  return call(__func__, device_query, [&](Driver&) { *non_null(count) = 1; });
}

Status cuDeviceGet(int* device, int ordinal) {
  return call(__func__, device_query, [&](Driver&) {
    if (ordinal != 0)
      refuse(Status::invalid_device);
    *non_null(device) = 0;
  });
}

Status cuDeviceGetName(char* name, int capacity, int device) {
  return call(__func__, device_query, [&](Driver&) {
    check_device(device);
    if (capacity <= 0)
      violate(Status::invalid_value, "the name's buffer is empty");
    std::snprintf(non_null(name), capacity, "Perch simulated GPU");
  });
}

Status cuDeviceGetAttribute(int* value, int attribute, int device) {
  return call(__func__, device_query, [&](Driver&) {
    check_device(device);
    if (attribute < 1 || attribute > last_device_attribute)
      refuse(Status::invalid_value);
    *non_null(value) = 0;
    for (const auto& [known, known_value] : device_attributes)
      if (known == attribute)
        *value = static_cast<int>(known_value);
  });
}

Status cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return call(__func__, device_query, [&](Driver& driver) {
    check_device(device);
    *non_null(bytes) = driver.memory.capacity();
  });
}

} // namespace perch::sim
