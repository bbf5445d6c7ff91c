// Working memory for a region's CPU code. Any thread may call anything here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace perch::cpu {

struct Unmap {
  std::uint64_t bytes = 0;
  void operator()(std::byte* memory) const noexcept;
};
using Mapping = std::unique_ptr<std::byte, Unmap>;

/// Zeros, starting at a page. Null if they cannot be had. Only the pages that are touched take room.
Mapping map_memory(std::uint64_t bytes, bool sparse);

/// Kept for a later call when it is destroyed, unless too much is kept already.
class Scratch {
public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// False if that is over `limit`, or cannot be had. It succeeds once at most.
  bool take(std::uint64_t bytes, std::uint64_t limit);
  /// Zeros, of which only the pages that are touched take room. They are not kept afterwards.
  bool take_sparse(std::uint64_t bytes);
  void* memory() const { return mapping_.get(); }

private:
  Mapping mapping_;
  bool sparse_ = false;
};

} // namespace perch::cpu
