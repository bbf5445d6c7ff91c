#include "client/cuda/device.h"

namespace perch::cuda {

Attempt<> Device::allocate(gpu::Block& block) {
  if (block.memory == gpu::Memory::device) {
    Address address = 0;
    const Status status = driver.allocate(&address, block.bytes);
    block.address = address;
    return check(*this, status, Fallback::driver_error, "allocating");
  }
  void* pinned = nullptr;
  const Status status = driver.allocate_pinned(&pinned, block.bytes, 0);
  block.address = reinterpret_cast<Address>(pinned);
  return check(*this, status, Fallback::host_memory, "pinning memory");
}

void Device::deallocate(const gpu::Block& block) noexcept {
  note(*this, block.memory == gpu::Memory::device
                  ? driver.deallocate(block.address)
                  : driver.deallocate_pinned(reinterpret_cast<void*>(block.address)));
}

Attempt<gpu::PointerFacts> Device::describe(std::uint64_t address) {
  // For a pointer that it does not know, this call succeeds, with zeros.
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  Address first = 0;
  std::size_t size = 0;
  using enum PointerAttribute;
  PointerAttribute attributes[] = {memory_type, is_managed, device_ordinal, range_start, range_size};
  void* values[] = {&type, &managed, &ordinal, &first, &size};
  const Status status = driver.pointer_attributes(std::size(attributes), attributes, values, address);
  return check(*this, status, Fallback::driver_error, "asking about a pointer").map([&] {
    using gpu::Owner;
    const Owner owner = managed ? Owner::managed : type == memory_type_device ? Owner::device : Owner::host;
    return gpu::PointerFacts{owner, ordinal, first, first + size};
  });
}

} // namespace perch::cuda
