#include "tests/sim/core/history.h"

#include "tests/sim/core/handover.h"

#include <bit>

namespace perch::sim {
namespace {

constexpr unsigned page_size = 1024;

bool same_warp(Access a, Access b) {
  return a.thread / 32 == b.thread / 32;
}

bool concurrent(Access earlier, Access now, const Order& order) {
  if (earlier.time < order.horizon)
    return false;
  if (earlier.time < order.block_start)
    return !order.handovers->is_ordered(earlier, now.thread, order.last_barrier);
  if (earlier.time < order.last_barrier || earlier.thread == now.thread)
    return false;
  return !same_warp(earlier, now) || earlier.time >= (*order.meetings)[earlier.thread % 32];
}

bool writes(Use use) {
  return use == Use::write || use == Use::atomic_write;
}

bool is_atomic(Use use) {
  return use == Use::atomic_read || use == Use::atomic_write;
}

bool races(Access earlier, Access now, const Order& order) {
  if (earlier.time < order.horizon || !(writes(earlier.use) || writes(now.use)))
    return false;
  // The read-only cache may miss any write of this launch, even the reader's own.
  if (now.use == Use::noncoherent_read)
    return true;
  return !(is_atomic(earlier.use) && is_atomic(now.use)) && concurrent(earlier, now, order);
}

} // namespace

void History::refine(Page& page, unsigned cell_shift) {
  std::vector<Cell> finer(page_size >> cell_shift);
  if (!page.cells.empty())
    for (size_t i = 0; i < finer.size(); ++i)
      finer[i] = page.cells[i >> (page.cell_shift - cell_shift)];
  page = {std::move(finer), cell_shift};
}

const Access* History::update(Cell& cell, Access access, const Order& order) {
  auto& [first, second] = cell.others;
  if (races(cell.write, access, order))
    return &cell.write;
  if (races(first, access, order))
    return &first;
  if (races(second, access, order))
    return &second;

  // Keep the accesses that are hardest to get ordered after: a warp's barrier cannot cover two warps.
  if (access.use == Use::write)
    cell.write = access;
  else if (first.time < order.horizon || (first.use == access.use && !concurrent(first, access, order)))
    first = access;
  else if (!concurrent(second, access, order) || (same_warp(first, second) && !same_warp(first, access)) ||
           (second.thread == first.thread && access.thread != first.thread))
    second = access;
  return nullptr;
}

std::optional<Access> History::record(uint64_t offset, unsigned width, Access access, const Order& order) {
  if (offset / page_size >= pages.size())
    pages.resize(offset / page_size + 1);
  Page& page = pages[offset / page_size];
  const unsigned width_shift = std::countr_zero(width);
  if (page.cells.empty() || width_shift < page.cell_shift)
    refine(page, width_shift);

  Cell* cells = &page.cells[(offset % page_size) >> page.cell_shift];
  for (unsigned i = 0; i < width >> page.cell_shift; ++i)
    if (const Access* rival = update(cells[i], access, order))
      return *rival;
  return std::nullopt;
}

} // namespace perch::sim
