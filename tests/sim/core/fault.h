#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace perch::sim {

// name, CUresult's name, value, description
#define PERCH_SIM_STATUSES(X)                                                                                \
  X(success, CUDA_SUCCESS, 0, "no error")                                                                    \
  X(invalid_value, CUDA_ERROR_INVALID_VALUE, 1, "invalid argument")                                          \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2, "out of memory")                                             \
  X(not_initialized, CUDA_ERROR_NOT_INITIALIZED, 3, "the driver is not initialised")                         \
  X(no_device, CUDA_ERROR_NO_DEVICE, 100, "no CUDA device was found")                                        \
  X(invalid_device, CUDA_ERROR_INVALID_DEVICE, 101, "no such device")                                        \
  X(invalid_context, CUDA_ERROR_INVALID_CONTEXT, 201, "no valid context")                                    \
  X(no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU, 209, "the image has no code for this device")           \
  X(invalid_ptx, CUDA_ERROR_INVALID_PTX, 218, "the PTX did not compile")                                     \
  X(unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222, "the PTX is newer than the driver")    \
  X(invalid_handle, CUDA_ERROR_INVALID_HANDLE, 400, "invalid handle")                                        \
  X(illegal_state, CUDA_ERROR_ILLEGAL_STATE, 401, "the object is in the wrong state")                        \
  X(not_found, CUDA_ERROR_NOT_FOUND, 500, "no such symbol")                                                  \
  X(not_ready, CUDA_ERROR_NOT_READY, 600, "the work has not finished")                                       \
  X(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS, 700, "a kernel accessed an illegal address")                \
  X(launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701, "the launch needs too many resources") \
  X(context_is_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709, "the context was destroyed")                 \
  X(assertion, CUDA_ERROR_ASSERT, 710, "an assertion in a kernel failed")                                    \
  X(hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR, 714, "a kernel overflowed its stack")             \
  X(illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION, 715, "a kernel ran an illegal instruction")         \
  X(misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS, 716, "a kernel accessed a misaligned address")        \
  X(launch_failed, CUDA_ERROR_LAUNCH_FAILED, 719, "a kernel failed")                                         \
  X(stream_capture_unsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900, "not allowed during a capture")  \
  X(stream_capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901, "the capture has failed")        \
  X(stream_capture_merge, CUDA_ERROR_STREAM_CAPTURE_MERGE, 902, "two captures would merge")                  \
  X(stream_capture_unmatched, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, 903, "the capture began elsewhere")       \
  X(stream_capture_unjoined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, 904, "the capture has a loose end")         \
  X(stream_capture_isolation, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, 905, "a dependency leaves the capture")   \
  X(stream_capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906, "a blocking stream is capturing")      \
  X(captured_event, CUDA_ERROR_CAPTURED_EVENT, 907, "the event was recorded in a capture")                   \
  X(stream_capture_wrong_thread, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, 908, "another thread's capture")    \
  X(graph_exec_update_failure, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, 910, "the graph cannot be updated")     \
  X(unknown, CUDA_ERROR_UNKNOWN, 999, "unknown error")

/// The values of CUresult that the simulator returns.
enum class Status : int {
#define PERCH_SIM_ENUMERATOR(name, cuda_name, value, description) name = (value),
  PERCH_SIM_STATUSES(PERCH_SIM_ENUMERATOR)
#undef PERCH_SIM_ENUMERATOR
};

/// Thrown from anywhere in the simulator and caught before a driver call returns.
struct Fault {
  Status status;
  std::string message;
  /// False for an answer that a correct program can get too, such as "out of memory".
  bool is_violation = true;
};

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  auto append = [&]<typename Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

std::string hex(uint64_t value);

/// The caller broke a rule.
[[noreturn]] void violate(Status status, std::string message);

/// The caller did nothing wrong, but the answer is no.
[[noreturn]] void refuse(Status status, std::string message = {});

} // namespace perch::sim
