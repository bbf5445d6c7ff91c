// A call on the GPU route.
#pragma once

#include "client/runtime/call.h"

namespace perch {

/// Allocates and sends. It counts no fallback, since another route may take the call. Needs a shield.
/// With `needs_gpu`, an array is in device memory.
Attempt<abi::Call*> begin_on_gpu(abi::Region& region, abi::Array* arrays, const Stopwatch& watch,
                                 bool needs_gpu) noexcept;

/// abi::Runtime's entries.
std::uint64_t launch(abi::Call* call, std::uint64_t kernel, const std::int64_t* extents,
                     const std::uint64_t* arguments) noexcept;
std::uint64_t launch_blocks(abi::Call* call, std::uint64_t kernel, const std::int64_t* extents,
                            const std::int64_t* blocks, const std::uint64_t* arguments) noexcept;
std::uint64_t multiprocessors(abi::Call* call) noexcept;
abi::Outcome finish(abi::Call* call) noexcept;

} // namespace perch
