#include "client/cuda/pointer.h"

#include "client/cuda/gate.h"

namespace perch::cuda {

Attempt<PointerFacts> describe_pointer(Device& device, std::uint64_t address) {
  const Activity::Ticket ticket = enter_driver();
  if (!ticket)
    return fall_back(Fallback::exiting);
  const Attempt<ContextScope> scope = enter_context(device);
  if (!scope)
    return fall_back(scope.error());

  // For a pointer that it does not know, this call succeeds, with zeros.
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  Address start = 0;
  std::size_t size = 0;
  using enum PointerAttribute;
  PointerAttribute attributes[] = {memory_type, is_managed, device_ordinal, range_start, range_size};
  void* values[] = {&type, &managed, &ordinal, &start, &size};
  const Status status = device.driver.pointer_attributes(std::size(attributes), attributes, values, address);
  return check(device, status, Fallback::driver_error, "asking about a pointer").map([&] {
    const Owner owner = managed ? Owner::managed : type == memory_type_device ? Owner::device : Owner::host;
    return PointerFacts{owner, ordinal, start, start + size};
  });
}

} // namespace perch::cuda
