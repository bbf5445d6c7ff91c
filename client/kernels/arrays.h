// A launch's arrays, described as a region's are, so that the same code copies them and tracks kept memory.
#pragma once

#include "client/kernels/check.h"
#include "client/runtime/array.h"
#include "client/runtime/fallback.h"

namespace perch::kernels {

/// Arguments that overlap share one array of bytes, so that the kernel sees them overlap.
struct Arrays {
  RegionInfo region;
  std::vector<abi::Dimension> dimensions;
  std::vector<abi::Array> arrays; // In the order of their addresses.
  std::vector<Hull> on_device;    // Those of that kind, which are not among the rest.
  bool is_tangled = false;        // The written bytes of some array are not one run.

  ArrayView view(std::size_t index) const { return view_of(region, arrays.data(), index); }
};

/// `kernel` is null if the module has no code. Otherwise the launch must have passed its checks.
Arrays gather_arrays(const Launch& launch, const DeviceKernel* kernel);

/// What the kernel is given for a pointer of the host's, once the arrays have their device addresses.
std::uint64_t device_address(const Arrays& arrays, std::uintptr_t pointer);

/// Whether the CPU cannot touch all of them.
bool needs_gpu(const Arrays& arrays);

/// Whether an array that the kernel may write has no copy but the one that it works on.
bool writes_in_place(const Arrays& arrays);

/// Whether some kept bytes have gone with a failure.
bool has_lost_data(const Arrays& arrays);

/// Before the fallback: brings back the kept data that it reads, and notes what it writes.
Attempt<> hand_to_fallback(const Arrays& arrays);

} // namespace perch::kernels
