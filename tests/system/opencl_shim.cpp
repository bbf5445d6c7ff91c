// An ICD loader for tests. It stands in front of the real one, so kernels really run, and misbehaves as
// asked:
//
//   SHIM_INFO=4146=0,4100=64   answers these questions about a device with these numbers, and holds launches
//                              to the work-group size
//   SHIM_DRIVER_VERSION=TEXT   is that version
//   SHIM_PLATFORM=TEXT         has that name
//   SHIM_BAD_SOURCE=1          builds a source that is wrong
//   SHIM_BAD_BINARY=1          takes no binary
//   SHIM_HOLD_START=FILE       makes FILE.held, and lists the platforms only once FILE exists
//   SHIM_HOLD_BUILD=FILE       does the same before it builds
//   SHIM_LOSE_DEVICE=N         drops the Nth launch, says so only through events, and then fails every call
//
// A host may also call the shim_ functions at the end.
#include "client/opencl/icd.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>
#include <tuple>

namespace {

using perch::opencl::Icd;

std::once_flag opening;
Icd real;
Icd behaviour; // The real functions, but for those that are changed below.
decltype(&clEnqueueMarkerWithWaitList) enqueue_marker;

std::atomic<long> calls_before_failure = 0;
std::atomic<const char*> failed_call = nullptr;
std::atomic<long> live_objects = 0;
std::atomic<long> launches = 0;
std::atomic<bool> launch_dropped = false;
std::atomic<bool> lost = false;

std::optional<std::uint64_t> pretended(cl_device_info what) {
  for (char* text = std::getenv("SHIM_INFO"); text && *text; text += *text ? 1 : 0) {
    const std::uint64_t question = std::strtoull(text, &text, 10);
    const std::uint64_t answer = std::strtoull(text + 1, &text, 10);
    if (question == what)
      return answer;
  }
  return std::nullopt;
}

cl_int answer_with(const char* text, std::size_t room, void* value, std::size_t* size) {
  if (size)
    *size = std::strlen(text) + 1;
  if (value)
    std::strncpy(static_cast<char*>(value), text, room);
  return CL_SUCCESS;
}

void hold_if(const char* variable) {
  if (const char* file = std::getenv(variable)) {
    close(creat((file + std::string(".held")).c_str(), 0600));
    while (access(file, F_OK) != 0)
      usleep(10000);
  }
}

cl_int get_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  hold_if("SHIM_HOLD_START");
  return real.get_platforms(room, platforms, count);
}

cl_int platform_info(cl_platform_id platform, cl_platform_info what, std::size_t room, void* value,
                     std::size_t* size) {
  if (const char* name = std::getenv("SHIM_PLATFORM"); name && what == CL_PLATFORM_NAME)
    return answer_with(name, room, value, size);
  return real.platform_info(platform, what, room, value, size);
}

cl_int device_info(cl_device_id device, cl_device_info what, std::size_t room, void* value,
                   std::size_t* size) {
  if (const char* version = std::getenv("SHIM_DRIVER_VERSION"); version && what == CL_DRIVER_VERSION)
    return answer_with(version, room, value, size);
  const cl_int status = real.device_info(device, what, room, value, size);
  if (const std::optional<std::uint64_t> answer = pretended(what); answer && value)
    std::memcpy(value, &*answer, std::min(room, sizeof *answer));
  return status;
}

cl_program program_from_source(cl_context context, cl_uint count, const char** texts,
                               const std::size_t* sizes, cl_int* status) {
  const char* wrong = "__kernel void broken(void) { undeclared = 1; }";
  return std::getenv("SHIM_BAD_SOURCE") ? real.program_from_source(context, 1, &wrong, nullptr, status)
                                        : real.program_from_source(context, count, texts, sizes, status);
}

cl_program program_from_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                               const std::size_t* sizes, const unsigned char** binaries, cl_int* each,
                               cl_int* status) {
  if (!std::getenv("SHIM_BAD_BINARY"))
    return real.program_from_binary(context, count, devices, sizes, binaries, each, status);
  *status = CL_INVALID_BINARY;
  return nullptr;
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void (*notify)(cl_program, void*), void* data) {
  hold_if("SHIM_HOLD_BUILD");
  return real.build(program, count, devices, options, notify, data);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const std::size_t* offset,
              const std::size_t* global, const std::size_t* local, cl_uint count, const cl_event* events,
              cl_event* event) {
  if (local[0] * local[1] * local[2] > pretended(CL_DEVICE_MAX_WORK_GROUP_SIZE).value_or(SIZE_MAX))
    return CL_INVALID_WORK_GROUP_SIZE;
  if (const char* which = std::getenv("SHIM_LOSE_DEVICE");
      which && ++launches == std::strtol(which, nullptr, 10)) {
    launch_dropped = true;
    return enqueue_marker(queue, 0, nullptr, event);
  }
  return real.launch(queue, kernel, dimensions, offset, global, local, count, events, event);
}

cl_int wait(cl_uint count, const cl_event* events) {
  const cl_int status = real.wait(count, events);
  lost = launch_dropped.load();
  return lost ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : status;
}

void open_real_loader() {
  void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
#define SHIM_FIND(name, symbol) real.name = reinterpret_cast<decltype(real.name)>(dlsym(loader, #symbol));
  PERCH_OPENCL_FUNCTIONS(SHIM_FIND)
  enqueue_marker = reinterpret_cast<decltype(enqueue_marker)>(dlsym(loader, "clEnqueueMarkerWithWaitList"));
  behaviour = real;
  behaviour.get_platforms = get_platforms;
  behaviour.platform_info = platform_info;
  behaviour.device_info = device_info;
  behaviour.program_from_source = program_from_source;
  behaviour.program_from_binary = program_from_binary;
  behaviour.build = build;
  behaviour.launch = launch;
  behaviour.wait = wait;
}

/// Counts buffers, programs, kernels and events. Contexts and their queues last as long as the process.
void count_objects(std::string_view call, const void* last_argument) {
  if (call.ends_with("Context") || call.ends_with("CommandQueue") || call == "clEnqueueMapBuffer")
    return;
  if (call.starts_with("clCreate") || (call.starts_with("clEnqueue") && last_argument))
    ++live_objects;
  else if (call.starts_with("clRelease"))
    --live_objects;
}

template <auto member, typename Answer, typename... Arguments>
Answer intercept(const char* call, Arguments... arguments) {
  std::call_once(opening, open_real_loader);
  const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
  const bool fails = --calls_before_failure == 0;
  if (fails)
    failed_call = call;
  const cl_int error = fails ? CL_OUT_OF_RESOURCES : lost ? CL_DEVICE_NOT_AVAILABLE : CL_SUCCESS;
  // What is given back goes even then, so that every leak is the caller's.
  Answer answer{};
  if (error == CL_SUCCESS || std::string_view(call).starts_with("clRelease")) {
    answer = (behaviour.*member)(arguments...);
    if (std::is_pointer_v<Answer> == (answer != Answer{}))
      count_objects(call, last);
  }
  if constexpr (std::is_pointer_v<Answer>) {
    if (error != CL_SUCCESS)
      *last = error;
    return answer;
  } else {
    return error != CL_SUCCESS ? error : answer;
  }
}

template <auto member, const char* call, typename Answer, typename... Arguments>
auto entry_like(Answer (*)(Arguments...)) {
  return +[](Arguments... arguments) { return intercept<member, Answer>(call, arguments...); };
}

} // namespace

// An indirect function needs no parameter list of its own.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SHIM_EXPORT(name, symbol)                                                                            \
  extern "C" decltype(&symbol) resolve_##name() {                                                            \
    static constexpr char call[] = #symbol;                                                                  \
    return entry_like<&Icd::name, call>(decltype(&symbol){});                                                \
  }                                                                                                          \
  [[gnu::visibility("default"), gnu::ifunc("resolve_" #name)]] void shim_##name() asm(#symbol);
// NOLINTEND(bugprone-macro-parentheses)
PERCH_OPENCL_FUNCTIONS(SHIM_EXPORT)

#pragma GCC visibility push(default)

/// The Nth call from now fails.
extern "C" void shim_fail(long call) {
  failed_call = nullptr;
  calls_before_failure = call;
}

/// Its name, or null if there were not so many.
extern "C" const char* shim_failed_call() {
  return failed_call;
}

extern "C" long shim_live_objects() {
  return live_objects;
}

#pragma GCC visibility pop
