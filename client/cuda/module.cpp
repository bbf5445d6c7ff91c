#include "client/cuda/module.h"

#include "client/cuda/unloads.h"
#include "client/device/gate.h"
#include "client/guest/process.h"

#include <link.h>

#include <charconv>

namespace perch::cuda {
namespace {

Attempt<> find_kernels(Device& device, const RegionInfo& region, Module& module) {
  for (const KernelInfo& info : region.kernels) {
    CUfunc_st* function = nullptr;
    int threads = 0; // Fewer than 1,024 if the kernel needs many registers.
    Status status = device.driver.get_function(&function, module.handle, info.name.c_str());
    if (status == Status::success)
      status = device.driver.function_attribute(&threads, FunctionAttribute::max_threads_per_block, function);
    if (Attempt<> found = check(device, status, Fallback::load_failed, "finding " + info.name); !found)
      return found;
    module.functions.push_back(function);
    module.limits.push_back({largest_grid, largest_block, static_cast<std::uint32_t>(std::max(threads, 1))});
  }
  return {};
}

Attempt<> load_image(Device& device, gpu::Program& program, const std::string& image, const char* form) {
  char log[1024] = {};
  JitOption options[] = {JitOption::error_log_buffer, JitOption::error_log_buffer_size_bytes};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
  auto module = std::make_unique<Module>();
  module->form = form;
  const Status status =
      device.driver.load_module(&module->handle, image.c_str(), std::size(options), options, values);
  if (Attempt<> loaded = check(device, status, Fallback::load_failed, "loading the kernels"); !loaded) {
    if (log[0])
      loaded.error().detail.append(": ").append(log);
    return loaded;
  }
  const auto discard = [&](CUmod_st* unwanted) { note(device, device.driver.unload_module(unwanted)); };
  std::unique_ptr<CUmod_st, decltype(discard)> loaded(module->handle, discard);
  return find_kernels(device, program.region, *module)
      .and_then([&] { return program.inspect ? program.inspect(*module) : Attempt<>(); })
      .map([&] {
        module->handle = loaded.release();
        program.image = std::move(module);
      });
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

} // namespace

Attempt<> Device::load(gpu::Program& program) {
  const RegionInfo& region = program.region;
  if (!region.cubin.empty() && cubin_suits(program.gpu_arch, major, minor) &&
      load_image(*this, program, region.cubin, "cubin"))
    return {};
  const std::uint64_t libraries = libraries_ever_loaded();
  Attempt<> loaded = load_image(*this, program, region.ptx, "ptx");
  // The driver brings in its compiler, a library with destructors of its own, when it first needs it.
  // Otherwise no handler is added, since none can be taken back.
  static constinit std::atomic<bool> seen_ptx = false;
  if (!seen_ptx.exchange(true) || libraries_ever_loaded() != libraries)
    gpu::close_gate_at_exit();
  return loaded;
}

void Device::unload(gpu::Image& image) noexcept {
  ++unloads;
  note(*this, driver.unload_module(static_cast<Module&>(image).handle));
}

bool cubin_suits(std::string_view gpu_arch, int major, int minor) {
  if (!gpu_arch.starts_with("sm_"))
    return false;
  int version = 0;
  std::from_chars(gpu_arch.data() + 3, gpu_arch.data() + gpu_arch.size(), version);
  return version / 10 == major && (gpu_arch.ends_with('a') ? version % 10 == minor : version % 10 <= minor);
}

} // namespace perch::cuda
