// Moves a box between the caller's memory and the staging buffer. Each does nothing for an empty transfer.
#pragma once

#include "client/runtime/layout.h"

#include <cstddef>

namespace perch {

/// Copies memory that may not be readable. False if any of it is not.
bool try_read(void* to, std::uintptr_t from, std::uint64_t bytes);

/// Whether all of it could be read just now.
bool is_readable(Hull bytes);

/// A transfer with as few and as long rows as its strides allow, and with no negative stride in the caller's
/// memory. Making one allocates; nothing that writes the caller's memory does.
struct Rows {
  explicit Rows(const Transfer& transfer);

  struct Loop {
    std::int64_t count;
    std::int64_t host_stride;   // In bytes.
    std::int64_t staged_stride; // In bytes.
  };

  std::uintptr_t host = 0;
  std::int64_t staged = 0; // Where the first row is staged, in bytes.
  std::int64_t row_bytes = 0;
  std::int64_t element_size = 1;
  std::vector<Loop> loops; // Outermost first. At least one.
};

/// One of `count` parts of a copy, which threads may do at the same time.
struct Share {
  std::int64_t index = 0;
  std::int64_t count = 1;
};

/// For a box that is known to be readable.
void gather(const Rows& rows, std::byte* staged, Share share = {}) noexcept;

/// False if any of the box is not readable.
bool try_gather(const Rows& rows, std::byte* staged);

/// Leaves `staged` as it is for the pages that are not readable.
void gather_readable(const Rows& rows, std::byte* staged);

/// Writes the box and nothing else.
void scatter(const Rows& rows, const std::byte* staged, Share share = {}) noexcept;

/// Writes the elements whose byte in the mask is not zero, and nothing else.
void scatter_marked(const Rows& rows, const std::byte* staged, const std::byte* mask,
                    Share share = {}) noexcept;

/// Writes the elements that differ from those `before`, which is laid out as `staged` is, and nothing else.
void scatter_changed(const Rows& rows, const std::byte* staged, const std::byte* before,
                     Share share = {}) noexcept;

} // namespace perch
