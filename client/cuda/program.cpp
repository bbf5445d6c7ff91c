#include "client/cuda/program.h"

#include "client/cuda/gate.h"
#include "client/cuda/unloads.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"

#include <link.h>

#include <charconv>

namespace perch::cuda {
namespace {

Attempt<> find_kernels(Program& program, CUmod_st* module) {
  Device& device = program.device;
  std::vector<Kernel> kernels;
  for (const KernelInfo& info : program.region.kernels) {
    CUfunc_st* function = nullptr;
    int threads = 0; // Fewer than 1,024 if the kernel needs many registers.
    Status status = device.driver.get_function(&function, module, info.name.c_str());
    if (status == Status::success)
      status = device.driver.function_attribute(&threads, FunctionAttribute::max_threads_per_block, function);
    if (Attempt<> found = check(device, status, Fallback::load_failed, "finding " + info.name); !found)
      return found;
    kernels.push_back(
        {function, {largest_grid, largest_block, static_cast<std::uint32_t>(std::max(threads, 1))}});
  }
  program.kernels = std::move(kernels);
  return {};
}

Attempt<> load_image(Program& program, const std::string& image) {
  Device& device = program.device;
  char log[1024] = {};
  JitOption options[] = {JitOption::error_log_buffer, JitOption::error_log_buffer_size_bytes};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
  CUmod_st* module = nullptr;
  const Status status =
      device.driver.load_module(&module, image.c_str(), std::size(options), options, values);
  if (Attempt<> loaded = check(device, status, Fallback::load_failed, "loading the kernels"); !loaded) {
    if (log[0])
      loaded.error().detail.append(": ").append(log);
    return loaded;
  }
  const auto discard = [&](CUmod_st* unwanted) { note(device, device.driver.unload_module(unwanted)); };
  std::unique_ptr<CUmod_st, decltype(discard)> loaded(module, discard);
  return find_kernels(program, module)
      .and_then([&] { return program.inspect ? program.inspect(module) : Attempt<>(); })
      .map([&] { program.module = loaded.release(); });
}

std::uint64_t libraries_ever_loaded() {
  const Activity::Ticket ticket = postpone_fork();
  std::uint64_t count = 0;
  const auto take = [](dl_phdr_info* library, std::size_t, void* result) {
    *static_cast<std::uint64_t*>(result) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(take, &count);
  return count;
}

Attempt<> load(Program& program) {
  Device& device = program.device;
  const Activity::Ticket ticket = enter_driver();
  if (!ticket)
    return fall_back(Fallback::exiting);
  if (Attempt<> started = start(device); !started)
    return started;
  if (const std::optional<Fallback> obstacle = known_obstacle(device))
    return fall_back(*obstacle);
  const Attempt<ContextScope> scope = enter_context(device);
  if (!scope)
    return fall_back(scope.error());
  program.from_cubin = !program.region.cubin.empty() &&
                       cubin_suits(program.gpu_arch, device.major, device.minor) &&
                       load_image(program, program.region.cubin);
  if (program.from_cubin)
    return {};
  const std::uint64_t libraries = libraries_ever_loaded();
  Attempt<> loaded = load_image(program, program.region.ptx);
  // The driver brings in its compiler, a library with destructors of its own, when it first needs it.
  // Otherwise no handler is added, since none can be taken back.
  static constinit std::atomic<bool> seen_ptx = false;
  if (!seen_ptx.exchange(true) || libraries_ever_loaded() != libraries)
    close_gate_at_exit();
  return loaded;
}

void load_in_background(Program& program) {
  watch_main_thread();
  const auto ticket = std::make_shared<Activity::Ticket>(note_driver_starting());
  if (!program.load.claim())
    return;
  bool started = false;
  try {
    started = start_thread("perch-cuda", [&program, ticket, owner = program.owner.lock()] {
      program.load.complete([&] { return load(program); });
    });
  } catch (const std::bad_alloc&) {
    started = false;
  }
  if (!started)
    store_and_wake(program.load.state, Preparation::idle); // The next call tries again.
}

} // namespace

std::optional<Fallback> known_obstacle(const Program& program) {
  if (const std::optional<Fallback> obstacle = known_obstacle(program.device))
    return obstacle;
  return program.load.state == Preparation::failed ? std::optional(program.load.setback.reason)
                                                   : std::nullopt;
}

const Setback* known_setback(const Program& program) {
  for (const Preparation* step : {&std::as_const(program.device).start, &program.load})
    if (step->state == Preparation::failed)
      return &step->setback;
  return nullptr;
}

Attempt<> prepare(Program& program, bool wait) {
  if (const std::optional<Fallback> obstacle = known_obstacle(program))
    return fall_back(*obstacle);
  if (program.load.state == Preparation::idle)
    load_in_background(program);
  if (wait)
    wait_while(program.load.state, Preparation::running);
  switch (program.load.state) {
  case Preparation::ready:
    return {};
  case Preparation::running:
    return fall_back(Fallback::device_starting);
  case Preparation::failed:
    return fall_back(program.load.setback);
  default:
    return fall_back(Fallback::host_memory, "cannot start a thread");
  }
}

void unload(Program& program) noexcept {
  Device& device = program.device;
  if (program.load.state != Preparation::ready || !program.module || known_obstacle(device))
    return;
  ++unloads;
  shielded([&] {
    if (const Activity::Ticket ticket = enter_driver())
      if (const Attempt<ContextScope> scope = enter_context(device))
        note(device, device.driver.unload_module(std::exchange(program.module, nullptr)));
  });
}

bool cubin_suits(std::string_view gpu_arch, int major, int minor) {
  if (!gpu_arch.starts_with("sm_"))
    return false;
  int version = 0;
  std::from_chars(gpu_arch.data() + 3, gpu_arch.data() + gpu_arch.size(), version);
  return version / 10 == major && (gpu_arch.ends_with('a') ? version % 10 == minor : version % 10 <= minor);
}

} // namespace perch::cuda
