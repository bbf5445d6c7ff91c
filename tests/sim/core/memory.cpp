#include "tests/sim/core/memory.h"

#include "tests/sim/core/fault.h"

#include <cstring>

namespace perch::sim {
namespace {

// calloc leaves a large block untouched, so memory that a test never uses costs nothing.
uint8_t* zeroes(uint64_t size) {
  void* bytes = std::calloc(size + 1, 1);
  if (!bytes)
    refuse(Status::out_of_memory);
  return static_cast<uint8_t*>(bytes);
}

} // namespace

Buffer::Buffer(std::string name, uint64_t address, uint64_t size)
    : name(std::move(name)), address(address), size(size), bytes(zeroes(size)), written(zeroes(size)) {}

void Buffer::write(uint64_t start, const void* from, uint64_t length) {
  std::memcpy(&bytes[start - address], from, length);
  std::memset(&written[start - address], 1, length);
}

void Buffer::read(uint64_t start, void* to, uint64_t length) const {
  const uint64_t offset = start - address;
  std::memcpy(to, &bytes[offset], length);
  if (!std::memchr(&written[offset], 0, length))
    return;
  for (uint64_t i = 0; i < length; ++i)
    if (!written[offset + i])
      static_cast<uint8_t*>(to)[i] = poison;
}

std::string Buffer::describe(uint64_t start) const {
  return concat("offset ", static_cast<int64_t>(start - address), " of ",
                name.empty() ? "the allocation at " + hex(address) : name, " (", size, " bytes)");
}

Buffer& DeviceMemory::allocate(std::string name, uint64_t size) {
  if (size > available())
    refuse(Status::out_of_memory);
  // In the middle of its slot, and aligned no better than the driver promises.
  const uint64_t address = (next_slot << slot_shift) + (uint64_t{1} << (slot_shift - 1)) + 256;
  auto buffer = std::make_unique<Buffer>(std::move(name), address, size);
  used_bytes += size;
  return *(slots[next_slot++] = std::move(buffer));
}

Buffer& DeviceMemory::allocate_managed(uint64_t size) {
  if (size > available())
    refuse(Status::out_of_memory);
  constexpr uint64_t alignment = 256;
  auto buffer = std::make_unique<Buffer>("", 0, size);
  buffer->bytes.reset(
      static_cast<uint8_t*>(std::aligned_alloc(alignment, (size / alignment + 1) * alignment)));
  if (!buffer->bytes)
    refuse(Status::out_of_memory);
  std::memset(buffer->bytes.get(), poison, size);
  std::memset(buffer->written.get(), 1, size);
  buffer->is_managed = true;
  const uint64_t address = buffer->address = reinterpret_cast<uint64_t>(buffer->bytes.get());
  used_bytes += size;
  return *(managed[address] = std::move(buffer));
}

void DeviceMemory::release(uint64_t address) {
  if (const Buffer* buffer = nearest(address)) {
    used_bytes -= buffer->size;
    slots.erase(address >> slot_shift);
    managed.erase(address);
  }
}

void DeviceMemory::release_all() {
  slots.clear();
  managed.clear();
  used_bytes = 0;
}

Buffer* DeviceMemory::nearest(uint64_t address) const {
  if (address < first_address) {
    const auto above = managed.upper_bound(address);
    Buffer* below = above == managed.begin() ? nullptr : std::prev(above)->second.get();
    return below && below->holds(address, 0) ? below : nullptr;
  }
  const auto found = slots.find(address >> slot_shift);
  return found == slots.end() ? nullptr : found->second.get();
}

Buffer& DeviceMemory::holding(uint64_t address, uint64_t length) const {
  Buffer* buffer = nearest(address);
  if (!buffer)
    violate(Status::invalid_value, hex(address) + " is not allocated device memory");
  if (!buffer->holds(address, length))
    violate(Status::invalid_value,
            concat("out of bounds: ", length, " bytes at ", buffer->describe(address)));
  return *buffer;
}

uint64_t DeviceMemory::allocations() const {
  uint64_t count = managed.size();
  for (const auto& [slot, buffer] : slots)
    count += buffer->name.empty();
  return count;
}

} // namespace perch::sim
