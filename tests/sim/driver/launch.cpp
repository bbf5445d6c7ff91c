#include "tests/sim/driver/launch.h"

#include "tests/sim/core/limits.h"
#include "tests/sim/driver/call.h"
#include "tests/sim/driver/capture.h"
#include "tests/sim/machine/launch.h"

#include <cstring>

namespace perch::sim {
namespace {

std::string describe(const Dim3& shape) {
  return concat(shape[0], " x ", shape[1], " x ", shape[2]);
}

void check_shape(const Launch& launch, uint64_t most_dynamic_shared_bytes) {
  const Function& kernel = *launch.kernel;
  const auto reject = [&](const auto&... problem) {
    violate(Status::invalid_value, concat(problem..., "; in kernel ", kernel.name));
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] == 0 || launch.grid[axis] > limits::grid[axis])
      reject("a grid of ", describe(launch.grid), " is empty or exceeds ", describe(limits::grid));
    if (launch.block[axis] == 0 || launch.block[axis] > limits::block[axis])
      reject("a block of ", describe(launch.block), " is empty or exceeds ", describe(limits::block));
  }
  if (launch.block[0] * launch.block[1] * launch.block[2] > kernel.max_threads)
    reject("a block of ", describe(launch.block), " exceeds ", kernel.max_threads, " threads",
           kernel.max_threads < limits::block_threads ? " (.maxntid)" : "");
  if (kernel.required_block[0] != 0 && kernel.required_block != launch.block)
    reject("a block of ", describe(launch.block), " is not ", describe(kernel.required_block), " (.reqntid)");
  if (launch.dynamic_shared_bytes > most_dynamic_shared_bytes)
    reject(kernel.shared_bytes + launch.dynamic_shared_bytes, " bytes of shared memory exceed ",
           kernel.shared_bytes + most_dynamic_shared_bytes);
}

/// `extra` is pairs of a CU_LAUNCH_PARAM key and its value, which give all the parameters as one buffer.
void copy_packed_parameters(void** extra, std::vector<uint8_t>& parameters) {
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra[0]; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == 1)
      buffer = extra[1];
    else if (key == 2)
      size = static_cast<const size_t*>(extra[1]);
    else
      violate(Status::invalid_value, "unknown launch option " + hex(key));
  }
  if (*non_null(size) < parameters.size())
    violate(Status::invalid_value,
            concat("the kernel takes ", parameters.size(), " bytes of parameters, not ", *size));
  std::copy_n(static_cast<const uint8_t*>(non_null(buffer)), parameters.size(), parameters.begin());
}

std::vector<uint8_t> copy_parameters(const Function& kernel, void** arguments, void** extra) {
  std::vector<uint8_t> parameters(kernel.parameter_bytes, poison);
  if (arguments && extra)
    violate(Status::invalid_value, "the parameters are given twice");
  if (extra)
    copy_packed_parameters(extra, parameters);
  else
    for (size_t i = 0; i < kernel.parameters.size(); ++i)
      std::memcpy(parameters.data() + kernel.parameters[i].offset, non_null(non_null(arguments)[i]),
                  kernel.parameters[i].size);
  return parameters;
}

} // namespace

Operation launch_operation(Driver& driver, const KernelNodeParameters& request) {
  const Kernel& kernel = look_up(driver.context.kernels, request.function, "function");
  const auto launch = std::make_shared<Launch>(
      Launch{kernel.program, kernel.function, request.grid, request.block, request.shared_bytes});
  check_shape(*launch, kernel.most_dynamic_shared_bytes);
  launch->parameters = copy_parameters(*kernel.function, request.arguments, request.extra);
  const auto run = [&driver, launch](Footprint* footprint) {
    try {
      run_launch(*launch, driver.memory, driver.totals, footprint);
    } catch (const std::bad_alloc&) {
      violate(Status::launch_failed, "the host has too little memory to simulate " + launch->kernel->name);
    }
  };
  return {Work::Kind::kernel, [&driver, run, function = request.function] {
            const std::string& name = look_up(driver.context.kernels, function, "function").function->name;
            return Work{Work::Kind::kernel, "kernel " + name, run};
          }};
}

Status cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream,
                      void** arguments, void** extra) {
  return call(__func__, {Needs::context, Status::launch_out_of_resources}, [&](Driver& driver) {
    const KernelNodeParameters request{
        function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments, extra};
    submit(driver, stream, launch_operation(driver, request));
  });
}

} // namespace perch::sim
