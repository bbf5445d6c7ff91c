#pragma once

#include "tests/sim/core/history.h"

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

namespace perch::sim {

/// What the host receives for a byte that nothing wrote, or from a copy that failed.
constexpr uint8_t poison = 0xA5;

/// One allocation or variable.
struct Buffer {
  struct Free {
    void operator()(uint8_t* bytes) const { std::free(bytes); }
  };

  Buffer(std::string name, uint64_t address, uint64_t size);

  std::string name; ///< Empty for what cuMemAlloc returned.
  uint64_t address;
  uint64_t size;
  bool is_constant = false;
  bool is_managed =
      false; ///< Its address is that of `bytes`. The host's writes are unseen, so all count as written.
  std::unique_ptr<uint8_t[], Free> bytes;
  std::unique_ptr<uint8_t[], Free> written; ///< 1 for each byte that holds a value.
  History history;

  bool holds(uint64_t start, uint64_t length) const {
    return start - address <= size && length <= size - (start - address);
  }
  void write(uint64_t start, const void* from, uint64_t length);
  /// Unwritten bytes come out as poison.
  void read(uint64_t start, void* to, uint64_t length) const;
  /// Says where an address lies, such as "offset 40 of an allocation of 32 bytes".
  std::string describe(uint64_t start) const;
};

/// Global memory. Its addresses lie outside any that a host can map, so a host that follows one faults. Each
/// buffer has 64 GiB to itself and no address is used twice, so a stray or stale pointer hits no other
/// buffer. Managed memory is the exception: it is the host's own.
class DeviceMemory {
public:
  static constexpr unsigned slot_shift = 36;
  static constexpr uint64_t first_address = uint64_t{1} << 55;
  static constexpr uint64_t max_capacity = uint64_t{1} << (slot_shift - 2);

  explicit DeviceMemory(uint64_t capacity) : capacity_bytes(capacity) {}

  Buffer& allocate(std::string name, uint64_t size);
  Buffer& allocate_managed(uint64_t size);
  void release(uint64_t address);
  void release_all();

  /// The buffer that an address is in or near, if any.
  Buffer* nearest(uint64_t address) const;
  /// The buffer that holds the whole range. Anything else is a violation.
  Buffer& holding(uint64_t address, uint64_t length) const;

  uint64_t capacity() const { return capacity_bytes; }
  uint64_t available() const { return capacity_bytes - used_bytes; }
  /// How many buffers came from cuMemAlloc and cuMemAllocManaged.
  uint64_t allocations() const;

  /// The time that History's accesses carry.
  uint64_t clock = 0;

private:
  uint64_t capacity_bytes;
  uint64_t used_bytes = 0;
  uint64_t next_slot = first_address >> slot_shift;
  std::unordered_map<uint64_t, std::unique_ptr<Buffer>> slots;
  std::map<uint64_t, std::unique_ptr<Buffer>> managed; ///< By address.
};

} // namespace perch::sim
