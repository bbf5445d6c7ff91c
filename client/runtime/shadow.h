// Verifying the CPU route. Its code works in place, so it is pointed at copies of the arrays that it writes,
// and the caller's memory is left to the original.
#pragma once

#include "client/cpu/scratch.h"
#include "client/runtime/verify.h"

namespace perch {

class Shadows {
public:
  /// For arrays that have passed check_arrays. Throws std::bad_alloc if there is no room.
  Shadows(const RegionInfo& region, const abi::Offer& offer);

  /// In the place of the offer's.
  const std::uint64_t* inputs() const { return inputs_.data(); }

  /// After the CPU code has run, and before the original does.
  std::vector<Delivery> results() const;

private:
  struct Shadow {
    ArrayView array;
    cpu::Mapping memory;
    std::uintptr_t shift; // From an element's address to its copy's. It wraps.
  };

  std::vector<std::uint64_t> inputs_;
  std::vector<Shadow> shadows_;
};

} // namespace perch
