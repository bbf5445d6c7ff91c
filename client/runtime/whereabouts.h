// Where the present value of each byte of a kept range is.
#pragma once

#include "client/runtime/array.h"

#include <vector>

namespace perch {

enum class Where { host, device, both, lost };

/// Bytes outside the range are ignored. A change adds two runs at most, and allocates only beyond `reserve`.
class Whereabouts {
public:
  /// All on the host.
  explicit Whereabouts(Hull range) : runs_{{range.begin, Where::host}}, end_(range.end) {}

  void reserve(std::size_t changes) { runs_.reserve(runs_.size() + 2 * changes); }
  void set(Hull bytes, Where where);
  void replace(Hull bytes, Where from, Where to);

  /// The first run among the bytes that is there.
  std::optional<Hull> first(Hull bytes, Where where) const;
  std::uint64_t count(Hull bytes, Where where) const;

private:
  /// It lasts until the next begins. Neighbours differ.
  struct Run {
    std::uintptr_t begin;
    Where where;
  };

  std::vector<Run> runs_;
  std::uintptr_t end_;
};

} // namespace perch
