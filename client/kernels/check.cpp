#include "client/kernels/check.h"

#include "client/cuda/module.h"

#include <cstring>

namespace perch::kernels {
namespace {

using std::to_string;

constexpr std::uint64_t known_flags = PERCH_LAUNCH_WAIT | PERCH_LAUNCH_LARGE_SHARED;
constexpr std::uint64_t most_shared_on_any_gpu = 227U << 10;

std::string shape_text(const std::uint32_t* shape) {
  return to_string(shape[0]) + " x " + to_string(shape[1]) + " x " + to_string(shape[2]);
}

Result<> check_shape(const char* noun, const std::uint32_t* shape, const Triple& limits) {
  for (std::size_t axis = 0; axis < limits.size(); ++axis)
    if (shape[axis] < 1 || shape[axis] > limits[axis])
      return failure(std::string("the ") + noun + " is " + shape_text(shape) + ", but its " + "xyz"[axis] +
                     " must be from 1 to " + to_string(limits[axis]));
  return {};
}

Result<> check_threads(const Launch& launch, std::uint32_t limit, const char* source) {
  const std::uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  if (threads <= limit)
    return {};
  return failure("a block of " + shape_text(launch.block) + " has " + to_string(threads) + " threads, over " +
                 source + " of " + to_string(limit));
}

Result<> check_shared(const Launch& launch, std::uint64_t fixed) {
  const bool large = (launch.flags & PERCH_LAUNCH_LARGE_SHARED) != 0;
  const std::uint64_t limit = large ? most_shared_on_any_gpu : most_shared_bytes;
  if (launch.shared_bytes <= limit && fixed + launch.shared_bytes <= limit)
    return {};
  return failure(to_string(launch.shared_bytes) + " bytes of dynamic shared memory" +
                 (fixed ? " and " + to_string(fixed) + " of static" : "") + " are over the limit of " +
                 to_string(limit) + (large ? "" : "; PERCH_LAUNCH_LARGE_SHARED allows more"));
}

tl::unexpected<std::string> blame(const char* noun, std::size_t index, const std::string& fault) {
  return failure(noun + (" " + to_string(index + 1)) + " " + fault);
}

Result<> check_list(const char* noun, const perch_argument* list, std::size_t count, unsigned least_kind) {
  if (count > most_parameter_bytes)
    return failure(std::string("the ") + noun + " count is " + to_string(count) + ", over the limit of " +
                   to_string(most_parameter_bytes));
  if (count > 0 && !list)
    return failure(std::string("the list of ") + noun + "s is a null pointer");
  for (std::size_t i = 0; i < count; ++i) {
    unsigned kind = 0; // A C program may have stored any number.
    std::memcpy(&kind, &list[i].kind, sizeof kind);
    if (kind < least_kind || kind > PERCH_ON_DEVICE)
      return blame(noun, i, "cannot be of kind " + to_string(kind));
    const std::size_t size = list[i].size;
    if (!list[i].address && size > 0)
      return blame(noun, i, "is a null pointer, but has " + to_string(size) + " bytes");
    if (size > PTRDIFF_MAX || size > UINTPTR_MAX - reinterpret_cast<std::uintptr_t>(list[i].address))
      return blame(noun, i, "goes past the end of memory");
  }
  return {};
}

bool points_into_array(const Launch& launch, std::uintptr_t pointer) {
  bool found = false;
  for_each_array(launch, [&](const perch_argument& array) {
    found |= pointer - reinterpret_cast<std::uintptr_t>(array.address) <= array.size;
  });
  return found;
}

/// Empty if the argument suits the parameter.
std::string fault_of(const Launch& launch, const perch_argument& argument, const DeviceParameter& parameter) {
  if (argument.kind != PERCH_VALUE) {
    if (!parameter.is_pointer)
      return "is an array, but the kernel takes a value of " + to_string(parameter.size) + " bytes";
    // Either mistake would show on one route only.
    if (argument.kind == PERCH_OUT && argument.size > 0 && parameter.read_only)
      return "is PERCH_OUT, but the kernel never writes it";
    if (argument.kind == PERCH_IN && argument.size > 0 && parameter.write_only && !parameter.read_only)
      return "is PERCH_IN, but the kernel writes it";
    return {};
  }
  if (argument.size != parameter.size)
    return "has " + to_string(argument.size) + " bytes, but the kernel takes " +
           (parameter.is_pointer ? "a pointer" : to_string(parameter.size));
  for (const std::uint32_t offset : parameter.pointers) {
    std::uintptr_t pointer = 0;
    std::memcpy(&pointer, static_cast<const char*>(argument.address) + offset, sizeof pointer);
    if (pointer != 0 && !points_into_array(launch, pointer))
      return "has a pointer at offset " + to_string(offset) + " that points into no array of the launch";
  }
  return {};
}

} // namespace

Result<> check_launch(const Launch& launch) {
  if ((launch.flags & ~known_flags) != 0)
    return failure("the launch has an unknown flag");
  return check_shape("grid", launch.grid, cuda::largest_grid)
      .and_then([&] { return check_shape("block", launch.block, cuda::largest_block); })
      .and_then([&] { return check_threads(launch, most_block_threads, "the limit"); })
      .and_then([&] { return check_shared(launch, 0); })
      .and_then([&] { return check_list("argument", launch.arguments, launch.argument_count, PERCH_VALUE); })
      .and_then([&] { return check_list("array", launch.arrays, launch.array_count, PERCH_IN); });
}

Result<> check_launch(const Launch& launch, const DeviceKernel& kernel) {
  if (kernel.required_block[0] != 0 && !std::ranges::equal(kernel.required_block, launch.block))
    return failure("the block is " + shape_text(launch.block) + ", but the kernel requires " +
                   shape_text(kernel.required_block.data()));
  if (kernel.launch_bound != 0)
    if (Result<> within = check_threads(launch, kernel.launch_bound, "the kernel's __launch_bounds__");
        !within)
      return within;
  if (launch.argument_count != kernel.parameters.size())
    return failure("the argument count is " + to_string(launch.argument_count) + ", but the kernel takes " +
                   to_string(kernel.parameters.size()));
  for (std::size_t i = 0; i < launch.argument_count; ++i)
    if (const std::string fault = fault_of(launch, launch.arguments[i], kernel.parameters[i]); !fault.empty())
      return blame("argument", i, fault);
  return check_shared(launch, kernel.shared_bytes);
}

} // namespace perch::kernels
