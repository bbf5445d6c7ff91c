#include "client/opencl/context.h"

#include "client/device/gate.h"
#include "client/guest/process.h"
#include "client/opencl/signals.h"
#include "proto/route_name.h"

namespace perch::opencl {
namespace {

constexpr std::uint64_t page_bytes = 4096;

/// OpenCL has no one code for a lost device. These are what drivers give for every call after a reset.
bool is_sticky(cl_int status) {
  return status == CL_DEVICE_NOT_AVAILABLE || status == CL_INVALID_CONTEXT ||
         status == CL_INVALID_COMMAND_QUEUE || status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

/// The ICD loader opens each vendor's library only when it is first asked for the platforms.
Result<std::vector<Platform>> start_drivers(const Icd& icd) {
  const Activity::Ticket ticket = postpone_fork();
  return survey(icd);
}

} // namespace

void Context::note(cl_int status) noexcept {
  if (is_sticky(status))
    lost = true;
}

Attempt<> Context::check(cl_int status, Fallback reason, std::string_view action) {
  if (status == CL_SUCCESS)
    return {};
  note(status);
  if (status == CL_OUT_OF_HOST_MEMORY)
    reason = Fallback::host_memory;
  else if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE && reason != Fallback::host_memory)
    reason = Fallback::device_memory;
  return fall_back(reason, std::string(action) + ": " + opencl::describe(status));
}

Attempt<> Context::find_device() {
  Result<Icd> loaded = load_icd(options.library);
  if (!loaded)
    return fall_back(Fallback::no_driver, loaded.error());
  icd = std::move(*loaded);
  if (Attempt<> staying = gpu::stop_if_exiting(); !staying)
    return staying;
  const Result<std::vector<Platform>> platforms = start_drivers(icd);
  if (Attempt<> staying = gpu::stop_if_exiting(); !staying)
    return staying;
  if (!platforms)
    return fall_back(Fallback::no_driver, platforms.error());
  Result<DeviceFacts> chosen = choose_device(*platforms, options.device, options.gpus_only);
  if (!chosen)
    return fall_back(Fallback::no_device, chosen.error());
  facts = std::move(*chosen);
  name = facts.name + opencl_suffix;
  multiprocessors = std::max(facts.compute_units, 1U);
  memory_bytes = facts.memory_bytes;
  largest_block = facts.largest_buffer;
  return {};
}

cl_context Context::new_context(cl_int& status) const {
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(facts.platform), 0};
  return icd.create_context(properties, 1, &facts.handle, nullptr, nullptr, &status);
}

Attempt<> Context::create() {
  if (facts.platform_name == "Oclgrind")
    one_at_a_time_ = std::make_unique<std::recursive_mutex>();
  cl_int status = CL_SUCCESS;
  handle = new_context(status);
  if (status != CL_SUCCESS)
    return check(status, Fallback::driver_error, "creating a context");
  mapping_queue_ = icd.create_queue(handle, facts.handle, 0, &status);
  if (status != CL_SUCCESS)
    icd.release_context(handle);
  return check(status, Fallback::driver_error, "creating a queue");
}

Attempt<> Context::open() {
  const Activity::Ticket ticket = gpu::enter_compiler(); // Starting a driver sets its compiler up.
  if (!ticket)
    return fall_back(Fallback::exiting);
  hosts_libraries = loaded_libraries();
  const SignalKeeper keeper(hosts_libraries);
  return find_device().and_then([&] { return create(); }).and_then(gpu::stop_if_exiting);
}

// Oclgrind has no locks, and its check for uninitialised values crashes on a thread that has never made a
// context.
Attempt<> Context::enter() {
  if (!one_at_a_time_)
    return {};
  one_at_a_time_->lock();
  static constinit thread_local cl_context own = nullptr;
  if (cl_int status = CL_SUCCESS; !own)
    own = new_context(status);
  return {};
}

void Context::leave() noexcept {
  if (one_at_a_time_)
    one_at_a_time_->unlock();
}

Attempt<> Context::check_process() const {
  struct sigaction action{};
  if (!facts.is_pocl() || sigaction(SIGCHLD, nullptr, &action) != 0 ||
      (action.sa_handler != SIG_IGN && (action.sa_flags & SA_NOCLDWAIT) == 0))
    return {};
  return fall_back(Fallback::unsuitable_device,
                   "PoCL runs a linker, and aborts a process that ignores SIGCHLD");
}

// Memory from CL_MEM_ALLOC_HOST_PTR that stays mapped is OpenCL's pinned memory: drivers copy from it
// directly.
Attempt<> Context::allocate(gpu::Block& block) {
  const bool pinned = block.memory == gpu::Memory::pinned;
  const Fallback no_room = pinned ? Fallback::host_memory : Fallback::device_memory;
  if (block.bytes > facts.largest_buffer)
    return fall_back(no_room, "the device's largest buffer has " + std::to_string(facts.largest_buffer) +
                                  " bytes, and the call needs one of " + std::to_string(block.bytes));
  std::map<std::uint64_t, Buffer> spare{{0, {}}}; // So that nothing throws once there is a buffer to lose.
  auto entry = spare.extract(0);
  cl_int status = CL_SUCCESS;
  entry.mapped().handle = icd.create_buffer(handle, CL_MEM_READ_WRITE | (pinned ? CL_MEM_ALLOC_HOST_PTR : 0),
                                            block.bytes, nullptr, &status);
  if (status == CL_SUCCESS && pinned) {
    block.address = reinterpret_cast<std::uintptr_t>(icd.map(mapping_queue_, entry.mapped().handle, CL_TRUE,
                                                             CL_MAP_READ | CL_MAP_WRITE, 0, block.bytes, 0,
                                                             nullptr, nullptr, &status));
    if (status != CL_SUCCESS)
      note(icd.release_buffer(entry.mapped().handle));
  }
  if (status != CL_SUCCESS)
    return check(status, no_room, pinned ? "pinning memory" : "allocating");
  const auto lock = lock_state();
  if (!pinned)
    block.address = std::exchange(next_address_, next_address_ + (block.bytes / page_bytes + 1) * page_bytes);
  entry.key() = entry.mapped().address = block.address;
  entry.mapped().bytes = block.bytes;
  buffers_.insert(std::move(entry));
  return {};
}

void Context::deallocate(const gpu::Block& block) noexcept {
  auto lock = lock_state();
  const auto entry = buffers_.extract(block.address);
  lock.unlock();
  if (block.memory == gpu::Memory::pinned) {
    note(icd.unmap(mapping_queue_, entry.mapped().handle, reinterpret_cast<void*>(block.address), 0, nullptr,
                   nullptr));
    note(icd.finish(mapping_queue_));
  }
  note(icd.release_buffer(entry.mapped().handle));
}

Buffer Context::buffer_at(std::uint64_t address) const {
  const auto lock = lock_state();
  const auto next = buffers_.upper_bound(address);
  return next == buffers_.begin() ? Buffer() : std::prev(next)->second;
}

} // namespace perch::opencl
