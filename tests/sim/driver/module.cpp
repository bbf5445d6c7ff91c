// Loading modules and finding what is in them.
#include "tests/sim/ptx/module.h"

#include "tests/sim/core/limits.h"
#include "tests/sim/driver/call.h"

#include <algorithm>
#include <cstdio>

namespace perch::sim {
namespace {

/// A log that CUjit_option values describe: its buffer under one option, and its size under the next.
struct Log {
  char* buffer = nullptr;
  void** size = nullptr;

  /// The size goes in as the capacity, and comes back as the length.
  void write(const std::string& text) const {
    const size_t capacity = buffer && size ? static_cast<unsigned>(reinterpret_cast<uintptr_t>(*size)) : 0;
    if (capacity == 0)
      return;
    std::snprintf(buffer, capacity, "%s", text.c_str());
    *size = reinterpret_cast<void*>(std::min(text.size(), capacity - 1));
  }
};

constexpr int info_log_option = 3;
constexpr int error_log_option = 5;

Log find_log(int buffer_option, unsigned count, const int* options, void** values) {
  Log log;
  for (unsigned i = 0; i < count; ++i) {
    if (non_null(options)[i] == buffer_option)
      log.buffer = static_cast<char*>(non_null(values)[i]);
    else if (options[i] == buffer_option + 1)
      log.size = &non_null(values)[i];
  }
  return log;
}

void load(Driver& driver, Handle* module, const void* image) {
  non_null(module);
  const std::string_view text = static_cast<const char*>(non_null(image));
  if (text.starts_with("\177ELF") || text.starts_with("\x50\xed\x55\xba"))
    refuse(Status::no_binary_for_gpu, "the simulator runs PTX, not cubins or fat binaries");
  auto program = load_program(text, driver.memory);
  *module = driver.new_handle();
  driver.context.modules[*module] = std::move(program);
}

const Program& find_module(Driver& driver, Handle module) {
  return *look_up(driver.context.modules, module, "module");
}

/// `attribute` is a CUfunction_attribute.
uint64_t function_attribute(const Kernel& kernel, int attribute) {
  const Function& function = *kernel.function;
  const auto& [x, y, z] = function.required_block;
  switch (attribute) {
  case 0: // MAX_THREADS_PER_BLOCK
    return x != 0 ? uint64_t{x} * y * z : function.max_threads;
  case 1: // SHARED_SIZE_BYTES
    return function.shared_bytes;
  case 2: // CONST_SIZE_BYTES
    return kernel.program->constant_bytes;
  case 3: // LOCAL_SIZE_BYTES
    return function.frame_bytes;
  case 4: // NUM_REGS. None are allocated, so this is a number that never limits a block.
    return 32;
  case 5: // PTX_VERSION
    return kernel.program->target;
  case 6: // BINARY_VERSION
    return limits::compute_capability;
  case 8: // MAX_DYNAMIC_SHARED_SIZE_BYTES
    return kernel.most_dynamic_shared_bytes;
  default:
    violate(Status::invalid_value, concat("function attribute ", attribute, " is not simulated"));
  }
}

} // namespace

Status cuModuleLoadData(Handle* module, const void* image) {
  return call(__func__, acquisition, [&](Driver& driver) { load(driver, module, image); });
}

Status cuModuleLoadDataEx(Handle* module, const void* image, unsigned count, const int* options,
                          void** values) {
  return call(__func__, acquisition, [&](Driver& driver) {
    find_log(info_log_option, count, options, values).write({});
    const Log errors = find_log(error_log_option, count, options, values);
    try {
      load(driver, module, image);
    } catch (const Fault& fault) {
      errors.write(fault.message);
      throw;
    }
    errors.write({});
  });
}

Status cuModuleUnload(Handle module) {
  return call(__func__, release, [&](Driver& driver) {
    const Program& program = find_module(driver, module);
    driver.context.queues.finish_all();
    release_variables(program, driver.memory);
    std::erase_if(driver.context.kernels,
                  [&](const auto& entry) { return entry.second.program == &program; });
    driver.context.modules.erase(module);
  });
}

Status cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return call(__func__, acquisition, [&](Driver& driver) {
    const Program& program = find_module(driver, module);
    const auto found =
        std::ranges::find(program.functions, std::string_view(non_null(name)), &Function::name);
    if (found == program.functions.end() || !found->is_kernel || found->code.empty())
      refuse(Status::not_found);
    auto& kernels = driver.context.kernels;
    const auto known =
        std::ranges::find_if(kernels, [&](const auto& entry) { return entry.second.function == &*found; });
    *non_null(function) = known != kernels.end() ? known->first : driver.new_handle();
    kernels.try_emplace(*function, Kernel{&program, &*found, limits::shared_bytes - found->shared_bytes});
  });
}

Status cuModuleGetGlobal_v2(Address* address, size_t* size, Handle module, const char* name) {
  return call(__func__, context_query, [&](Driver& driver) {
    const auto& globals = find_module(driver, module).globals;
    const auto found = std::ranges::find(globals, std::string_view(non_null(name)), &Variable::name);
    if (found == globals.end())
      refuse(Status::not_found);
    if (address)
      *address = found->address;
    if (size)
      *size = found->size;
  });
}

Status cuFuncSetAttribute(Handle function, int attribute, int value) {
  return call(__func__, context_query, [&](Driver& driver) {
    Kernel& kernel = look_up(driver.context.kernels, function, "function");
    if (attribute != 8) // MAX_DYNAMIC_SHARED_SIZE_BYTES
      violate(Status::invalid_value, concat("setting function attribute ", attribute, " is not simulated"));
    if (value < 0 || kernel.function->shared_bytes + value > limits::shared_bytes_on_request)
      violate(Status::invalid_value,
              concat(value, " dynamic and ", kernel.function->shared_bytes,
                     " static bytes of shared memory exceed ", limits::shared_bytes_on_request));
    kernel.most_dynamic_shared_bytes = value;
  });
}

Status cuFuncGetAttribute(int* value, int attribute, Handle function) {
  return call(__func__, context_query, [&](Driver& driver) {
    const Kernel& kernel = look_up(driver.context.kernels, function, "function");
    *non_null(value) = static_cast<int>(function_attribute(kernel, attribute));
  });
}

} // namespace perch::sim
