// The CPU code works in place. Where it may not, or cannot, it is pointed at copies of the caller's arrays:
//
//   while verifying, of those that it writes, since the caller's memory is left to the original;
//   in a region with an alarm, of those too, since a check may yet fail, unless they were blank;
//   of any array whose last stride is not the one that the code was compiled for.
#pragma once

#include "client/cpu/scratch.h"
#include "client/runtime/copy.h"
#include "client/runtime/fallback.h"
#include "client/runtime/verify.h"

#include <list>

namespace perch {

class Shadows {
public:
  /// For arrays that have passed check_arrays.
  Shadows(const RegionInfo& region, const abi::Offer& offer, bool verifies);

  /// Takes up to `limit` bytes for the copies, and makes sure that nothing that the code may read can fault.
  Attempt<> prepare(std::uint64_t limit);
  void fill(const abi::Team& team) const noexcept;

  /// In the place of the offer's.
  const std::uint64_t* inputs() const { return inputs_.empty() ? offer_.inputs : inputs_.data(); }

  /// These are for after the code has run. If a check has failed, `undo` follows, and otherwise one of the
  /// last two.
  bool check_failed() const;
  void undo() const noexcept;
  void commit(const abi::Team& team) const noexcept;
  std::vector<Delivery> results() const;

private:
  /// The copy of one box, between the caller's memory and a shadow.
  struct Passage {
    Rows rows;
    std::byte* first = nullptr; // In the shadow.
    std::uint64_t bytes = 0;
  };

  struct Shadow {
    ArrayView array;
    std::vector<abi::Dimension> dimensions; // With the copy's strides.
    std::uintptr_t origin = 0;
    cpu::Scratch memory;
    std::vector<Passage> inward;
    std::optional<Passage> outward;
    /// For a masked array, the distance to a second copy, which tells the elements that have changed.
    std::uint64_t to_pristine = 0;

    ArrayView copy() const { return {array.info, origin, dimensions}; }
    Passage passage(const ArrayView& from, Box box) const;
  };

  Attempt<> add_shadow(const ArrayView& array, std::uint64_t& limit);

  const RegionInfo& region_;
  const abi::Offer& offer_;
  const bool verifies_;
  const std::optional<std::size_t> alarm_;
  std::vector<std::uint64_t> inputs_;
  std::list<Shadow> shadows_;
};

/// Whether a check that fails could be undone by clearing what the code writes of the array.
bool is_blank(const ArrayView& array, const abi::Offer& offer);

/// The bytes that a call of the CPU code copies to shadows and back.
double bytes_shadowed(const RegionInfo& region, const abi::Offer& offer);

} // namespace perch
