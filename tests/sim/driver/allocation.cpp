// Device, managed and pinned memory. Freeing any waits for all work first, as the driver does.
#include "tests/sim/driver/call.h"
#include "tests/sim/driver/capture.h"

#include <cstring>

namespace perch::sim {
namespace {

/// CUmemorytype.
enum MemoryType : unsigned { pageable_memory, pinned_memory, device_memory };

struct Range {
  MemoryType type = pageable_memory;
  Address start = 0;
  size_t size = 0;
  bool is_managed = false;
};

Range range_holding(const Driver& driver, Address address) {
  if (const Buffer* buffer = driver.memory.nearest(address); buffer && buffer->holds(address, 1))
    return {device_memory, buffer->address, buffer->size, buffer->is_managed};
  auto above = driver.context.pinned.upper_bound(address);
  if (above == driver.context.pinned.begin())
    return {};
  const auto& [start, bytes] = *--above;
  return address - start < bytes.size() ? Range{pinned_memory, start, bytes.size()} : Range{};
}

/// `attribute` is a CUpointer_attribute.
void get_pointer_attribute(void* out, int attribute, Address address, const Range& range) {
  const auto give = [&](auto value) { std::memcpy(non_null(out), &value, sizeof value); };
  switch (attribute) {
  case 1: // CONTEXT
    return give(range.type == pageable_memory ? 0 : primary_context);
  case 2: // MEMORY_TYPE
    return give(range.type);
  case 3: // DEVICE_POINTER
    return give(range.type == device_memory ? address : 0);
  case 4: // HOST_POINTER
    return give(range.type == device_memory && !range.is_managed ? 0 : address);
  case 8: // IS_MANAGED
    return give(unsigned{range.is_managed});
  case 9: // DEVICE_ORDINAL, or CU_DEVICE_INVALID
    return give(range.type == pageable_memory ? -2 : 0);
  case 11: // RANGE_START_ADDR
    return give(range.start);
  case 12: // RANGE_SIZE
    return give(range.size);
  default:
    violate(Status::invalid_value, concat("pointer attribute ", attribute, " is not simulated"));
  }
}

void check_allocation(Driver& driver, size_t size) {
  check_unsafe_call(driver);
  if (size == 0)
    violate(Status::invalid_value, "the size is 0");
}

void allocate_pinned(Driver& driver, void** pointer, size_t size) {
  check_allocation(driver, size);
  if (size > DeviceMemory::max_capacity)
    refuse(Status::out_of_memory);
  std::vector<uint8_t> bytes(size, poison);
  *non_null(pointer) = bytes.data();
  driver.context.pinned.emplace(reinterpret_cast<Address>(*pointer), std::move(bytes));
  ++driver.totals.pinned_allocations;
}

} // namespace

Status cuMemAlloc_v2(Address* address, size_t size) {
  return call(__func__, acquisition, [&](Driver& driver) {
    check_allocation(driver, size);
    Address& result = *non_null(address);
    result = driver.memory.allocate({}, size).address;
    ++driver.totals.device_allocations;
  });
}

Status cuMemAllocManaged(Address* address, size_t size, unsigned flags) {
  return call(__func__, acquisition, [&](Driver& driver) {
    check_allocation(driver, size);
    if (flags != 1 && flags != 2)
      violate(Status::invalid_value, "the flags must be CU_MEM_ATTACH_GLOBAL or CU_MEM_ATTACH_HOST");
    Address& result = *non_null(address);
    result = driver.memory.allocate_managed(size).address;
    ++driver.totals.device_allocations;
  });
}

Status cuMemFree_v2(Address address) {
  return call(__func__, release, [&](Driver& driver) {
    if (address == 0)
      return;
    const Buffer* buffer = driver.memory.nearest(address);
    if (!buffer || buffer->address != address || !buffer->name.empty())
      violate(Status::invalid_value, hex(address) + " is not a live allocation");
    check_unsafe_call(driver);
    driver.context.queues.finish_all();
    driver.memory.release(address);
  });
}

Status cuMemGetInfo_v2(size_t* available, size_t* total) {
  return call(__func__, context_query, [&](Driver& driver) {
    *non_null(available) = driver.memory.available();
    *non_null(total) = driver.memory.capacity();
  });
}

Status cuMemGetAddressRange_v2(Address* base, size_t* size, Address address) {
  return call(__func__, context_query, [&](Driver& driver) {
    const Range range = range_holding(driver, address);
    if (range.type != device_memory)
      refuse(Status::not_found);
    if (base)
      *base = range.start;
    if (size)
      *size = range.size;
  });
}

Status cuMemAllocHost_v2(void** pointer, size_t size) {
  return call(__func__, acquisition, [&](Driver& driver) { allocate_pinned(driver, pointer, size); });
}

Status cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  return call(__func__, acquisition, [&](Driver& driver) {
    if (flags > 7)
      violate(Status::invalid_value, "unknown flags " + hex(flags));
    allocate_pinned(driver, pointer, size);
  });
}

Status cuMemFreeHost(void* pointer) {
  return call(__func__, release, [&](Driver& driver) {
    const auto address = reinterpret_cast<Address>(pointer);
    if (pointer && !driver.context.pinned.contains(address))
      violate(Status::invalid_value, hex(address) + " is not a live pinned allocation");
    check_unsafe_call(driver);
    driver.context.queues.finish_all();
    driver.context.pinned.erase(address);
  });
}

Status cuPointerGetAttribute(void* value, int attribute, Address address) {
  return call(__func__, device_query, [&](Driver& driver) {
    const Range range = range_holding(driver, address);
    if (range.type == pageable_memory)
      refuse(Status::invalid_value);
    get_pointer_attribute(value, attribute, address, range);
  });
}

Status cuPointerGetAttributes(unsigned count, const int* attributes, void** values, Address address) {
  return call(__func__, device_query, [&](Driver& driver) {
    for (unsigned i = 0; i < count; ++i)
      get_pointer_attribute(non_null(values)[i], non_null(attributes)[i], address,
                            range_holding(driver, address));
  });
}

} // namespace perch::sim
