// Where the present value of each byte of a kept range is.
#pragma once

#include "client/runtime/array.h"

#include <map>

namespace perch {

enum class Where { host, device, both, lost };

/// Bytes outside the range are ignored. A change adds two runs at most, and allocates only beyond `reserve`.
class Whereabouts {
public:
  /// All on the host.
  explicit Whereabouts(Hull range) : runs_{{range.begin, Where::host}}, end_(range.end) {}

  void reserve(std::size_t changes);
  void set(Hull bytes, Where where);
  void replace(Hull bytes, Where from, Where to);

  /// The first run among the bytes that is there.
  std::optional<Hull> first(Hull bytes, Where where) const;
  std::uint64_t count(Hull bytes, Where where) const;

private:
  void start_run(std::uintptr_t begin, Where where);

  // A tree, since a host that changes one column of a matrix makes two runs for each row.
  std::map<std::uintptr_t, Where>
      runs_; // By their first bytes. Each lasts until the next. Neighbours differ.
  std::multimap<std::uintptr_t, Where> spare_; // Nodes for later runs.
  std::uintptr_t end_;
};

} // namespace perch
