// Compares what a device delivered with what the original nest left in the caller's memory.
#pragma once

#include "client/runtime/layout.h"

#include <cstddef>
#include <string>

namespace perch {

struct Difference {
  std::string array;
  std::vector<std::int64_t> subscripts;
  std::string original; // As text, since JSON has no NaN and no bytes.
  std::string device;
  bool on_cpu = false; // `device` is what the CPU route gave.
};

/// One array's results, kept while the original runs.
struct Delivery {
  const ArrayInfo* info = nullptr;
  Transfer transfer;
  std::vector<std::int64_t> first; // The subscripts of the written box's first element.
  std::vector<std::byte> values;   // Laid out as they were staged, like the next two.
  std::vector<std::byte> mask;     // Only for a masked array.
  std::vector<std::byte> before;   // Only for a masked array: the caller's memory before the original ran.
};

/// Call it before the original runs. `mask` is read only for a masked array.
Delivery keep_delivery(const ArrayView& array, const Transfer& transfer, const std::byte* values,
                       const std::byte* mask);

/// The first difference, in the order of the subscripts. All NaNs are alike. Unless `exact`, two floats may
/// differ by a fraction of the larger, or of the mean magnitude of the array's results.
std::optional<Difference> find_difference(const Delivery& delivery, bool exact);

/// "a[3][4] is 1.5 on the device and 2.5 in the original"
std::string describe(const Difference& difference);

} // namespace perch
