#include "client/runtime/copy.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <ranges>

namespace perch {
namespace {

using Loop = Rows::Loop;

constexpr std::int64_t page_bytes = 4096;
constexpr std::uint64_t largest_read = 1U << 30; // The kernel cuts a read short at 2 GiB.
constexpr std::int64_t slab_bytes = 256 * 1024;

// The kernel pins pages for each range that it reads, which takes about as long as copying this many bytes.
constexpr std::int64_t bytes_per_range = 512;

std::byte* pointer(std::uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);
}

/// Calls `visit(host, staged)` for each row.
template <typename Visit>
void for_each_row(std::span<const Loop> loops, std::uintptr_t host, std::int64_t staged, const Visit& visit) {
  const Loop loop = loops.front();
  if (loops.size() == 1) {
    for (std::int64_t i = 0; i < loop.count; ++i)
      visit(host + i * loop.host_stride, staged + i * loop.staged_stride);
    return;
  }
  for (std::int64_t i = 0; i < loop.count; ++i)
    for_each_row(loops.subspan(1), host + i * loop.host_stride, staged + i * loop.staged_stride, visit);
}

/// A share of some rows: a stretch of their outermost loop, or of each row if they are few and long.
struct Part {
  Part(const Rows& rows, Share share)
      : rows(rows), count(rows.loops.front().count), row_bytes(rows.row_bytes) {
    const auto cut = [&](std::int64_t whole) {
      const auto first_of = [&](std::int64_t i) {
        return whole / share.count * i + std::min(i, whole % share.count);
      };
      return std::pair(first_of(share.index), first_of(share.index + 1) - first_of(share.index));
    };
    if (count >= share.count || row_bytes < page_bytes) {
      std::tie(first, count) = cut(count);
    } else {
      const auto [first_element, elements] = cut(row_bytes / rows.element_size);
      skip = first_element * rows.element_size;
      row_bytes = elements * rows.element_size;
    }
  }

  void each_row(const auto& visit) const {
    const Loop outer = rows.loops.front();
    const std::uintptr_t host = rows.host + skip + first * outer.host_stride;
    const std::int64_t staged = rows.staged + skip + first * outer.staged_stride;
    if (rows.loops.size() == 1)
      return for_each_row(std::array{Loop{count, outer.host_stride, outer.staged_stride}}, host, staged,
                          visit);
    for (std::int64_t i = 0; i < count; ++i)
      for_each_row(std::span(rows.loops).subspan(1), host + i * outer.host_stride,
                   staged + i * outer.staged_stride, visit);
  }

  const Rows& rows;
  std::int64_t first = 0;
  std::int64_t count;
  std::int64_t skip = 0;
  std::int64_t row_bytes;
};

/// Calls `work(bytes)`. The common sizes of a field become constants, so that copying one is one move.
void with_size(std::int64_t bytes, const auto& work) {
  switch (bytes) {
  case 1:
    return work(std::integral_constant<std::size_t, 1>());
  case 4:
    return work(std::integral_constant<std::size_t, 4>());
  case 8:
    return work(std::integral_constant<std::size_t, 8>());
  case 16:
    return work(std::integral_constant<std::size_t, 16>());
  default:
    return work(static_cast<std::size_t>(bytes));
  }
}

/// Calls `copy(host, staged, bytes)` for each row.
void copy_rows(const Part& part, const auto& copy) {
  with_size(part.row_bytes, [&](auto bytes) {
    part.each_row([&](std::uintptr_t host, std::int64_t staged) { copy(pointer(host), staged, bytes); });
  });
}

/// Names the process by this thread: once the main thread has ended, the kernel no longer knows it by its id.
bool read_ranges(std::span<const iovec> to, std::span<const iovec> from, std::uint64_t bytes) {
  return process_vm_readv(gettid(), to.data(), to.size(), from.data(), from.size(), 0) ==
         static_cast<ssize_t>(bytes);
}

bool read_row_by_row(const Rows& rows, std::byte* staged) {
  const std::size_t bytes = rows.row_bytes;
  const std::size_t batch = std::clamp<std::size_t>(largest_read / bytes, 1, IOV_MAX);
  std::vector<iovec> to;
  std::vector<iovec> from;
  bool readable = true;
  const auto flush = [&] {
    readable = to.size() == 1
                   ? try_read(to[0].iov_base, reinterpret_cast<std::uintptr_t>(from[0].iov_base), bytes)
                   : read_ranges(to, from, to.size() * bytes);
    to.clear();
    from.clear();
  };
  for_each_row(rows.loops, rows.host, rows.staged, [&](std::uintptr_t host, std::int64_t offset) {
    if (!readable)
      return;
    to.push_back({staged + offset, bytes});
    from.push_back({pointer(host), bytes});
    if (to.size() == batch)
      flush();
  });
  if (!to.empty())
    flush();
  return readable;
}

/// For many short rows that lie close together: reads them with their gaps, a slab at a time, and picks the
/// rows out of the copy. False if that does not suit them, or if anything was unreadable, perhaps only a gap.
bool read_slab_by_slab(const Rows& rows, std::byte* staged) {
  const Loop outer = rows.loops.front();
  std::int64_t inner_bytes = rows.row_bytes;
  std::int64_t inner_rows = 1;
  for (const Loop& loop : std::span(rows.loops).subspan(1)) {
    inner_bytes += (loop.count - 1) * loop.host_stride;
    inner_rows *= loop.count;
  }
  const std::int64_t pitch = std::max(inner_bytes, outer.host_stride);
  if (pitch / inner_rows > bytes_per_range)
    return false;

  const std::int64_t step = std::clamp<std::int64_t>(slab_bytes / pitch, 1, outer.count);
  std::vector<std::byte> copy((step - 1) * outer.host_stride + inner_bytes);
  Rows slab = rows;
  slab.host = reinterpret_cast<std::uintptr_t>(copy.data());
  for (std::int64_t done = 0; done < outer.count; done += step) {
    const std::int64_t count = std::min(step, outer.count - done);
    if (!try_read(copy.data(), rows.host + done * outer.host_stride,
                  (count - 1) * outer.host_stride + inner_bytes))
      return false;
    slab.loops.front().count = count;
    gather(slab, staged + done * outer.staged_stride);
  }
  return true;
}

} // namespace

bool try_read(void* to, std::uintptr_t from, std::uint64_t bytes) {
  for (std::uint64_t done = 0; done < bytes; done += largest_read) {
    const std::uint64_t size = std::min(bytes - done, largest_read);
    const iovec local{static_cast<std::byte*>(to) + done, size};
    const iovec remote{pointer(from + done), size};
    if (!read_ranges({&local, 1}, {&remote, 1}, size))
      return false;
  }
  return true;
}

bool is_readable(Hull bytes) {
  const std::uintptr_t first = bytes.begin - bytes.begin % page_bytes;
  if (madvise(pointer(first), bytes.end - first, MADV_POPULATE_READ) == 0)
    return true;
  // Before Linux 5.14 that always fails. A byte of each page tells the same, more slowly.
  const auto pages = static_cast<std::int64_t>((bytes.end - first - 1) / page_bytes + 1);
  std::array<std::byte, IOV_MAX> unused{};
  for (std::int64_t done = 0; done < pages; done += IOV_MAX) {
    const Axis axis{std::min<std::int64_t>(pages - done, IOV_MAX), page_bytes, 1};
    const Transfer each_page{
        .host = first + done * page_bytes, .element_size = 1, .axes = {axis}, .pieces = 1};
    if (!read_row_by_row(Rows(each_page), unused.data()))
      return false;
  }
  return true;
}

Rows::Rows(const Transfer& transfer)
    : host(transfer.host), row_bytes(transfer.element_size), element_size(transfer.element_size) {
  for (const Axis& axis : std::views::reverse(transfer.axes)) {
    Loop loop{axis.count, axis.host_stride, axis.staged_stride * element_size};
    if (loop.count == 1)
      continue;
    if (loop.host_stride < 0) {
      host += (loop.count - 1) * loop.host_stride;
      staged += (loop.count - 1) * loop.staged_stride;
      loop = {loop.count, -loop.host_stride, -loop.staged_stride};
    }
    if (loops.empty() && loop.host_stride == row_bytes && loop.staged_stride == row_bytes)
      row_bytes *= loop.count;
    else
      loops.insert(loops.begin(), loop);
  }
  if (loops.empty())
    loops.push_back({transfer.pieces > 0 ? 1 : 0, 0, 0});
}

void gather(const Rows& rows, std::byte* staged, Share share) noexcept {
  copy_rows({rows, share}, [staged](const std::byte* host, std::int64_t offset, auto bytes) {
    std::memcpy(staged + offset, host, bytes);
  });
}

bool try_gather(const Rows& rows, std::byte* staged) {
  return (rows.loops.front().count > 1 && read_slab_by_slab(rows, staged)) || read_row_by_row(rows, staged);
}

void gather_readable(const Rows& rows, std::byte* staged) {
  if (try_gather(rows, staged))
    return;
  for_each_row(rows.loops, rows.host, rows.staged, [&](std::uintptr_t host, std::int64_t offset) {
    for (std::int64_t done = 0; done < rows.row_bytes;) {
      const std::int64_t size =
          std::min<std::int64_t>(rows.row_bytes - done, page_bytes - (host + done) % page_bytes);
      try_read(staged + offset + done, host + done, size);
      done += size;
    }
  });
}

void scatter(const Rows& rows, const std::byte* staged, Share share) noexcept {
  copy_rows({rows, share}, [staged](std::byte* host, std::int64_t offset, auto bytes) {
    std::memcpy(host, staged + offset, bytes);
  });
}

void scatter_marked(const Rows& rows, const std::byte* staged, const std::byte* mask, Share share) noexcept {
  const Part part(rows, share);
  const std::int64_t size = rows.element_size;
  const std::int64_t row_elements = part.row_bytes / size;
  const auto is_marked = [](std::byte mark) { return mark != std::byte{0}; };
  part.each_row([&](std::uintptr_t host, std::int64_t offset) {
    const std::byte* const marks = mask + offset / size;
    const std::byte* const end = marks + row_elements;
    for (const std::byte* first = std::find_if(marks, end, is_marked); first != end;) {
      const std::byte* const last = std::find_if_not(first, end, is_marked);
      const std::int64_t skip = (first - marks) * size;
      std::memcpy(pointer(host + skip), staged + offset + skip, (last - first) * size);
      first = std::find_if(last, end, is_marked);
    }
  });
}

void scatter_changed(const Rows& rows, const std::byte* staged, const std::byte* before,
                     Share share) noexcept {
  const Part part(rows, share);
  with_size(rows.element_size, [&](auto size) {
    part.each_row([&](std::uintptr_t host, std::int64_t offset) {
      for (std::int64_t at = 0; at < part.row_bytes; at += size)
        if (std::memcmp(staged + offset + at, before + offset + at, size) != 0)
          std::memcpy(pointer(host + at), staged + offset + at, size);
    });
  });
}

} // namespace perch
