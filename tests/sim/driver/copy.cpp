// Copies and fills. Ranges are checked at the call; bytes move when the work runs. Freeing memory finishes
// all work first, so queued work may refer to its buffers.
#include "tests/sim/driver/call.h"

#include <cstring>

namespace perch::sim {
namespace {

constexpr Handle default_stream = 0;

/// Returns whether the range is pinned.
bool check_host_range(const Driver& driver, const void* host, size_t size) {
  const auto address = reinterpret_cast<Address>(non_null(host));
  if (address >= DeviceMemory::first_address)
    violate(Status::invalid_value, hex(address) + " is not host memory");
  auto above = driver.context.pinned.upper_bound(address);
  if (above == driver.context.pinned.begin())
    return false;
  const auto& [start, bytes] = *--above;
  const uint64_t offset = address - start;
  if (offset < bytes.size() && size > bytes.size() - offset)
    violate(Status::invalid_value, concat("out of bounds: ", size, " bytes at offset ", offset,
                                          " of a pinned allocation (", bytes.size(), " bytes)"));
  return offset < bytes.size();
}

size_t fingerprint(const void* bytes, size_t size) {
  return std::hash<std::string_view>()({static_cast<const char*>(bytes), size});
}

Mark enqueue(Driver& driver, Handle stream, Work work) {
  return driver.context.queues.enqueue(find_stream(driver, stream), std::move(work));
}

void upload(Driver& driver, Address to, const void* from, size_t size, Handle stream) {
  Buffer& buffer = driver.memory.holding(to, size);
  check_host_range(driver, from, size);
  std::optional<size_t> expected;
  if (!driver.context.queues.will_write(from, size))
    expected = fingerprint(from, size);
  const auto run = [=, &buffer, &driver] {
    if (expected && *expected != fingerprint(from, size))
      violate(Status::launch_failed,
              "the host changed the source of a pending copy to " + buffer.describe(to));
    buffer.write(to, from, size);
    driver.totals.bytes_to_device += size;
  };
  enqueue(driver, stream, {run});
}

/// From pageable memory the call returns once the bytes are staged, perhaps before they reach the device.
void upload_and_wait(Driver& driver, Address to, const void* from, size_t size) {
  Buffer& buffer = driver.memory.holding(to, size);
  const bool is_pinned = check_host_range(driver, from, size);
  finish(enqueue(driver, default_stream, {}));
  auto run = [=, &buffer, &driver, staged = std::string(static_cast<const char*>(from), size)] {
    buffer.write(to, staged.data(), size);
    driver.totals.bytes_to_device += size;
  };
  const Mark done = enqueue(driver, default_stream, {std::move(run)});
  if (is_pinned)
    finish(done);
}

Mark download(Driver& driver, void* to, Address from, size_t size, Handle stream) {
  const Buffer& buffer = driver.memory.holding(from, size);
  check_host_range(driver, to, size);
  const auto run = [=, &buffer, &driver] {
    buffer.read(from, to, size);
    driver.totals.bytes_to_host += size;
  };
  return enqueue(driver, stream, {run, {static_cast<uint8_t*>(to), size}});
}

void copy_within(Driver& driver, Address to, Address from, size_t size, Handle stream) {
  Buffer& target = driver.memory.holding(to, size);
  const Buffer& source = driver.memory.holding(from, size);
  if (to < from + size && from < to + size)
    violate(Status::invalid_value, "the source and the destination overlap");
  const auto run = [=, &target, &source] {
    std::memcpy(&target.bytes[to - target.address], &source.bytes[from - source.address], size);
    std::memcpy(&target.written[to - target.address], &source.written[from - source.address], size);
  };
  enqueue(driver, stream, {run});
}

template <typename Element>
Status fill(const char* name, Address to, Element value, size_t count, Handle stream) {
  return call(name, device_work, [&](Driver& driver) {
    if (count == 0)
      return;
    if (to % sizeof value != 0)
      violate(Status::invalid_value, concat(hex(to), " is not aligned to ", sizeof value, " bytes"));
    Buffer& buffer = driver.memory.holding(to, std::min(count, SIZE_MAX / sizeof value) * sizeof value);
    const auto run = [=, &buffer] {
      uint8_t* bytes = &buffer.bytes[to - buffer.address];
      for (size_t i = 0; i < count; ++i)
        std::memcpy(bytes + i * sizeof value, &value, sizeof value);
      std::memset(&buffer.written[to - buffer.address], 1, count * sizeof value);
    };
    enqueue(driver, stream, {run});
  });
}

/// An empty copy succeeds, whatever its addresses.
Status copy(const char* name, size_t size, const std::function<void(Driver&)>& body) {
  return call(name, device_work, [&](Driver& driver) {
    if (size != 0)
      body(driver);
  });
}

} // namespace

Status cuMemcpyHtoD_v2(Address to, const void* from, size_t size) {
  return copy(__func__, size, [&](Driver& driver) { upload_and_wait(driver, to, from, size); });
}

Status cuMemcpyDtoH_v2(void* to, Address from, size_t size) {
  return copy(__func__, size,
              [&](Driver& driver) { finish(download(driver, to, from, size, default_stream)); });
}

Status cuMemcpyDtoD_v2(Address to, Address from, size_t size) {
  return copy(__func__, size, [&](Driver& driver) { copy_within(driver, to, from, size, default_stream); });
}

Status cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t size, Handle stream) {
  return copy(__func__, size, [&](Driver& driver) { upload(driver, to, from, size, stream); });
}

Status cuMemcpyDtoHAsync_v2(void* to, Address from, size_t size, Handle stream) {
  return copy(__func__, size, [&](Driver& driver) { download(driver, to, from, size, stream); });
}

Status cuMemcpyDtoDAsync_v2(Address to, Address from, size_t size, Handle stream) {
  return copy(__func__, size, [&](Driver& driver) { copy_within(driver, to, from, size, stream); });
}

Status cuMemsetD8_v2(Address to, unsigned char value, size_t count) {
  return fill(__func__, to, value, count, default_stream);
}

Status cuMemsetD16_v2(Address to, unsigned short value, size_t count) {
  return fill(__func__, to, value, count, default_stream);
}

Status cuMemsetD32_v2(Address to, unsigned value, size_t count) {
  return fill(__func__, to, value, count, default_stream);
}

Status cuMemsetD8Async(Address to, unsigned char value, size_t count, Handle stream) {
  return fill(__func__, to, value, count, stream);
}

Status cuMemsetD16Async(Address to, unsigned short value, size_t count, Handle stream) {
  return fill(__func__, to, value, count, stream);
}

Status cuMemsetD32Async(Address to, unsigned value, size_t count, Handle stream) {
  return fill(__func__, to, value, count, stream);
}

} // namespace perch::sim
