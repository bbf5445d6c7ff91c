// Copies and fills. Ranges are checked when the work is enqueued; bytes move when it runs. Freeing memory
// finishes all work first, so queued work may refer to its buffers.
#include "tests/sim/driver/call.h"
#include "tests/sim/driver/capture.h"

#include <cstring>

namespace perch::sim {
namespace {

constexpr Handle default_stream = 0;

/// CUmemorytype.
enum class Place : uint8_t { host = 1, device = 2, unified = 4 };

struct Side {
  Place place;
  Rows rows;
};

Side on_host(const void* pointer, size_t size) {
  return {Place::host, {reinterpret_cast<Address>(pointer), size}};
}

Side on_device(Address address, size_t size) {
  return {Place::device, {address, size}};
}

/// Null for host memory.
Buffer* buffer_of(const Driver& driver, const Side& side) {
  const uint64_t address = side.rows.address;
  const bool is_device = side.place == Place::unified
                             ? address >= DeviceMemory::first_address || driver.memory.nearest(address)
                             : side.place == Place::device;
  return is_device ? &driver.memory.holding(address, side.rows.extent()) : nullptr;
}

/// Returns whether the rows are pinned.
bool check_host_rows(const Driver& driver, const Rows& rows) {
  non_null(rows.host_row(0));
  if (rows.address >= DeviceMemory::first_address)
    violate(Status::invalid_value, hex(rows.address) + " is not host memory");
  auto above = driver.context.pinned.upper_bound(rows.address);
  if (above == driver.context.pinned.begin())
    return false;
  const auto& [start, bytes] = *--above;
  const uint64_t offset = rows.address - start;
  if (offset < bytes.size() && rows.extent() > bytes.size() - offset)
    violate(Status::invalid_value, concat("out of bounds: ", rows.extent(), " bytes at offset ", offset,
                                          " of a pinned allocation (", bytes.size(), " bytes)"));
  return offset < bytes.size();
}

size_t fingerprint(const Rows& host) {
  size_t hash = 0;
  for (uint64_t y = 0; y < host.height; ++y)
    hash = hash * 31 + std::hash<std::string_view>()({reinterpret_cast<char*>(host.host_row(y)), host.width});
  return hash;
}

void copy_row(Buffer* target, uint64_t to, const Buffer* source, uint64_t from, uint64_t size) {
  if (target && source) {
    source->read(from, &target->bytes[to - target->address], size);
    if (!target->is_managed)
      std::memcpy(&target->written[to - target->address], &source->written[from - source->address], size);
  } else if (target) {
    target->write(to, reinterpret_cast<const void*>(from), size);
  } else if (source) {
    source->read(from, reinterpret_cast<void*>(to), size);
  } else {
    std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), size);
  }
}

Work copy_work(Driver& driver, const Side& target_side, const Side& source_side) {
  const Rows& to = target_side.rows;
  const Rows& from = source_side.rows;
  Buffer* target = buffer_of(driver, target_side);
  const Buffer* source = buffer_of(driver, source_side);
  const bool is_to_pinned = !target && check_host_rows(driver, to);
  const bool is_from_pinned = !source && check_host_rows(driver, from);
  if (to.meets(from))
    violate(Status::invalid_value, "the source and the destination overlap");
  std::optional<size_t> expected;
  if (!source && !driver.context.queues.will_write(from))
    expected = fingerprint(from);

  const uint64_t size = to.width * to.height;
  Work work{Work::Kind::copy, concat("a copy of ", size, " bytes to the ", target ? "device" : "host")};
  work.host_output = target ? Rows{} : to;
  work.pinned_bytes = is_to_pinned || is_from_pinned ? size : 0;
  work.run = [=, &totals = driver.totals](Footprint* footprint) {
    if (expected && *expected != fingerprint(from))
      violate(Status::launch_failed, "the host changed the source of a pending copy to " +
                                         (target ? target->describe(to.address) : hex(to.address)));
    for (uint64_t y = 0; y < to.height; ++y) {
      copy_row(target, to.row(y), source, from.row(y), to.width);
      if (footprint) {
        footprint->add(from.row(y), to.width, false);
        footprint->add(to.row(y), to.width, true);
      }
    }
    totals.bytes_to_device += target && !source ? size : 0;
    totals.bytes_to_host += source && !target ? size : 0;
    totals.bytes_within_device += source && target ? size : 0;
  };
  return work;
}

void copy_later(Driver& driver, const Side& to, const Side& from, Handle stream) {
  submit(driver, stream, {Work::Kind::copy, [=, &driver] { return copy_work(driver, to, from); }});
}

/// A copy within the device does not wait. One from pageable memory returns once the bytes are staged,
/// perhaps before they reach the device.
void copy_now(Driver& driver, const Side& to, const Side& from) {
  check_unsafe_call(driver);
  check_not_capturing(driver, default_stream);
  Queues& queues = driver.context.queues;
  Work work = copy_work(driver, to, from);
  const bool is_to_device = buffer_of(driver, to);
  const bool is_from_device = buffer_of(driver, from);
  const bool is_staged = is_to_device && !is_from_device && work.pinned_bytes == 0;
  if (is_staged) {
    queues.finish(queues.enqueue(queues.default_stream(), {}));
    const Rows& rows = from.rows;
    const auto staged = std::make_shared<std::string>();
    for (uint64_t y = 0; y < rows.height; ++y)
      staged->append(reinterpret_cast<char*>(rows.host_row(y)), rows.width);
    const Rows packed{reinterpret_cast<Address>(staged->data()), rows.width, rows.height, rows.width};
    work = copy_work(driver, to, {Place::host, packed});
    work.run = [staged, run = std::move(work.run), to = to.rows](Footprint* footprint) {
      // The staged bytes stay out of the footprint, since their address will be used again.
      run(nullptr);
      for (uint64_t y = 0; footprint && y < to.height; ++y)
        footprint->add(to.row(y), to.width, true);
    };
  }
  const Mark done = queues.enqueue(queues.default_stream(), std::move(work));
  if (!is_staged && !(is_to_device && is_from_device))
    queues.finish(done);
}

/// With no stream, the synchronous form. An empty copy succeeds, whatever its addresses.
void copy(Driver& driver, const Side& to, const Side& from, std::optional<Handle> stream) {
  if (to.rows.width == 0 || to.rows.height == 0)
    return;
  if (stream)
    copy_later(driver, to, from, *stream);
  else
    copy_now(driver, to, from);
}

Status copy(const char* name, const Side& to, const Side& from, std::optional<Handle> stream = {}) {
  return call(name, device_work, [&](Driver& driver) { copy(driver, to, from, stream); });
}

Side side_of(const Copy2D& request, const Copy2D::Side& side) {
  const auto place = static_cast<Place>(side.type);
  if (side.type > 4 || (place != Place::host && place != Place::device && place != Place::unified))
    violate(Status::invalid_value, concat("memory type ", side.type, " is not simulated"));
  if (side.pitch > INT32_MAX || request.height > UINT32_MAX || side.x > side.pitch ||
      request.width > side.pitch - side.x)
    violate(Status::invalid_value, concat("a pitch of ", side.pitch, " is over the limit, or less than ",
                                          side.x, " + ", request.width, " bytes"));
  const Address base = place == Place::host ? reinterpret_cast<Address>(side.host) : side.device;
  return {place, {base + side.y * side.pitch + side.x, request.width, request.height, side.pitch}};
}

Status copy_2d(const char* name, const Copy2D* request, std::optional<Handle> stream = {}) {
  return call(name, device_work, [&](Driver& driver) {
    non_null(request);
    copy(driver, side_of(*request, request->to), side_of(*request, request->from), stream);
  });
}

template <typename Element>
Work fill_work(Driver& driver, Address to, Element value, size_t count) {
  const uint64_t size = std::min(count, SIZE_MAX / sizeof value) * sizeof value;
  Buffer& buffer = driver.memory.holding(to, size);
  const auto run = [=, &buffer](Footprint* footprint) {
    uint8_t* bytes = &buffer.bytes[to - buffer.address];
    for (size_t i = 0; i < count; ++i)
      std::memcpy(bytes + i * sizeof value, &value, sizeof value);
    std::memset(&buffer.written[to - buffer.address], 1, size);
    if (footprint)
      footprint->add(to, size, true);
  };
  return {Work::Kind::fill, concat("a fill of ", size, " bytes"), run};
}

template <typename Element>
Status fill(const char* name, Address to, Element value, size_t count, Handle stream) {
  return call(name, device_work, [&](Driver& driver) {
    if (count == 0)
      return;
    if (to % sizeof value != 0)
      violate(Status::invalid_value, concat(hex(to), " is not aligned to ", sizeof value, " bytes"));
    submit(driver, stream, {Work::Kind::fill, [=, &driver] { return fill_work(driver, to, value, count); }});
  });
}

} // namespace

Status cuMemcpy(Address to, Address from, size_t size) {
  return copy(__func__, {Place::unified, {to, size}}, {Place::unified, {from, size}});
}

Status cuMemcpyHtoD_v2(Address to, const void* from, size_t size) {
  return copy(__func__, on_device(to, size), on_host(from, size));
}

Status cuMemcpyDtoH_v2(void* to, Address from, size_t size) {
  return copy(__func__, on_host(to, size), on_device(from, size));
}

Status cuMemcpyDtoD_v2(Address to, Address from, size_t size) {
  return copy(__func__, on_device(to, size), on_device(from, size));
}

Status cuMemcpy2D_v2(const Copy2D* request) {
  return copy_2d(__func__, request);
}

Status cuMemcpyAsync(Address to, Address from, size_t size, Handle stream) {
  return copy(__func__, {Place::unified, {to, size}}, {Place::unified, {from, size}}, stream);
}

Status cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t size, Handle stream) {
  return copy(__func__, on_device(to, size), on_host(from, size), stream);
}

Status cuMemcpyDtoHAsync_v2(void* to, Address from, size_t size, Handle stream) {
  return copy(__func__, on_host(to, size), on_device(from, size), stream);
}

Status cuMemcpyDtoDAsync_v2(Address to, Address from, size_t size, Handle stream) {
  return copy(__func__, on_device(to, size), on_device(from, size), stream);
}

Status cuMemcpy2DAsync_v2(const Copy2D* request, Handle stream) {
  return copy_2d(__func__, request, stream);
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
