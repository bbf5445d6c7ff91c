#include "client/kernels/code.h"

namespace perch::kernels {
namespace {

using cuda::Status;

Attempt<> find_variables(Code& code, CUmod_st* module) {
  auto& device = static_cast<cuda::Device&>(code.program.device);
  code.addresses.assign(code.module.variables.size(), 0);
  for (const DeviceKernel& kernel : code.module.kernels)
    for (const std::uint32_t index : kernel.uses) {
      if (code.addresses[index] != 0)
        continue;
      if (!device.driver.get_global)
        return fall_back(Fallback::load_failed, "the driver has no cuModuleGetGlobal");
      const DeviceVariable& variable = code.module.variables[index];
      std::size_t size = 0;
      const Status status =
          device.driver.get_global(&code.addresses[index], &size, module, variable.name.symbol.c_str());
      if (Attempt<> found = check(device, status, Fallback::load_failed, "finding " + variable.name.source);
          !found)
        return found;
      if (size < variable.size)
        return fall_back(Fallback::load_failed, variable.name.source + " is smaller than the artifact says");
    }
  return {};
}

/// The limit belongs to the kernel and not to a launch, so it is raised once, before any thread launches.
Attempt<> allow_all_shared_memory(Code& code, const cuda::Module& module) {
  auto& device = static_cast<cuda::Device&>(code.program.device);
  const cuda::Driver& driver = device.driver;
  int handle = 0;
  int most = 0;
  Status status = driver.get_device(&handle, 0);
  if (status == Status::success && driver.set_function_attribute)
    status = driver.device_attribute(&most, cuda::DeviceAttribute::most_shared_bytes, handle);
  most = std::max<int>(most, most_shared_bytes);
  code.dynamic_shared_room.clear();
  for (CUfunc_st* function : module.functions) {
    int fixed = 0; // With the driver's own padding.
    if (status == Status::success)
      status = driver.function_attribute(&fixed, cuda::FunctionAttribute::shared_bytes, function);
    const int room = std::max(most - fixed, 0);
    if (status == Status::success && most > int{most_shared_bytes})
      status =
          driver.set_function_attribute(function, cuda::FunctionAttribute::most_dynamic_shared_bytes, room);
    code.dynamic_shared_room.push_back(room);
  }
  return check(device, status, Fallback::load_failed, "setting the kernels' shared memory");
}

} // namespace

Code::Code(DeviceModule description, std::string arch, gpu::Device& device)
    : module(std::move(description)), kernel_names(names_of(module.kernels)),
      variable_names(names_of(module.variables)), gpu_arch(std::move(arch)),
      image{.ptx = std::move(module.ptx), .cubin = std::move(module.cubin)},
      program{device, image, gpu_arch} {
  for (const DeviceName& name : kernel_names)
    image.kernels.push_back({.name = name.symbol});
  program.inspect = [this](const gpu::Image& candidate) {
    const auto& loaded = static_cast<const cuda::Module&>(candidate);
    return find_variables(*this, loaded.handle).and_then([&] {
      return allow_all_shared_memory(*this, loaded);
    });
  };
}

Code::~Code() {
  gpu::unload(program);
}

std::shared_ptr<Code> make_code(DeviceModule module, std::string gpu_arch, const gpu::Drivers& drivers) {
  auto code = std::make_shared<Code>(std::move(module), std::move(gpu_arch),
                                     gpu::find_device(drivers, gpu::Api::cuda));
  code->program.owner = code;
  return code;
}

} // namespace perch::kernels
