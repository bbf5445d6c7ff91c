// Moves a box within the device: between memory that lies as the caller has it, and a compact mirror.
//
// A kernel does it. The driver's 2-D copies cannot follow a mask, and may refuse pitches that it did not
// choose.
#pragma once

#include "client/device/session.h"
#include "client/runtime/layout.h"

namespace perch {

/// One for each device, for the life of the process. It must be prepared before a copy.
gpu::Program& find_copier(gpu::Device& device);

struct DeviceCopy {
  const Transfer& box;      // Its `host` is ignored.
  std::uint64_t home = 0;   // The box's first element, in the caller's layout.
  std::uint64_t mirror = 0; // The first held element.
  bool to_mirror = false;
  std::uint64_t mask = 0; // The first held element's mark, if only marked elements are to leave the mirror.
};

/// Queues it among the kernels.
Attempt<> copy_on_device(gpu::Session& session, const gpu::Program& copier, const DeviceCopy& copy);

} // namespace perch
