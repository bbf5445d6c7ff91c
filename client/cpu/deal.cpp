// By default each worker has a contiguous share, so that it finds its data in its own cache at the next time
// step. It takes that in pieces, and then takes pieces of the others', which balances a triangle or a busy
// core.
#include "client/cpu/deal.h"

#include <algorithm>

namespace perch::cpu {
namespace {

constexpr std::uint64_t pieces_per_thread = 16;
constexpr auto relaxed = std::memory_order_relaxed; // The crew's gate orders what the iterations do.

std::uint64_t default_chunk(Dealing dealing, std::uint64_t count, std::uint32_t threads) {
  if (dealing == Dealing::fixed)
    return count;
  return dealing == Dealing::guided ? 1 : std::max<std::uint64_t>(count / (threads * pieces_per_thread), 1);
}

} // namespace

void Deal::start(const Loop& loop, std::uint32_t threads) {
  loop_ = loop;
  threads_ = threads;
  count_ = loop.count;
  chunk_ = loop.chunk > 0 ? std::min(loop.chunk, loop.count) : default_chunk(loop.dealing, count_, threads);
  const bool shared = loop.dealing == Dealing::dynamic || loop.dealing == Dealing::guided;
  for (std::uint32_t i = 0; i < (shared ? 1 : threads); ++i)
    cursors_[i].taken.store(0, relaxed);
}

void Deal::work(std::uint32_t worker) {
  if (loop_.dealing == Dealing::dynamic)
    return take_chunks(cursors_[0], 0, count_, worker);
  if (loop_.dealing == Dealing::guided)
    return take_shrinking_chunks(worker);
  for (std::uint32_t i = 0; i < threads_; ++i)
    take_share((worker + i) % threads_, worker);
}

void Deal::run(std::uint64_t first, std::uint64_t end, std::uint32_t worker) const {
  loop_.body(loop_.context, static_cast<std::int64_t>(first), static_cast<std::int64_t>(end), worker);
}

/// The cursor counts chunks, which cannot overflow as a sum of their lengths could.
void Deal::take_chunks(Cursor& cursor, std::uint64_t first, std::uint64_t end, std::uint32_t worker) const {
  const std::uint64_t chunks = (end - first + chunk_ - 1) / chunk_;
  while (cursor.taken.load(relaxed) < chunks)
    if (const std::uint64_t index = cursor.taken.fetch_add(1, relaxed); index < chunks)
      run(first + index * chunk_, std::min(first + (index + 1) * chunk_, end), worker);
}

void Deal::take_share(std::uint32_t share, std::uint32_t worker) {
  Cursor& cursor = cursors_[share];
  if (loop_.dealing == Dealing::fixed && loop_.chunk > 0) {
    // As in OpenMP, the chunks go round the shares in turn.
    if (cursor.taken.exchange(1, relaxed) == 0)
      for (std::uint64_t index = share; index <= (count_ - 1) / chunk_; index += threads_)
        run(index * chunk_, std::min((index + 1) * chunk_, count_), worker);
    return;
  }
  const auto start_of = [&](std::uint64_t index) {
    return count_ / threads_ * index + std::min(index, count_ % threads_);
  };
  take_chunks(cursor, start_of(share), start_of(share + 1), worker);
}

void Deal::take_shrinking_chunks(std::uint32_t worker) {
  std::atomic<std::uint64_t>& taken = cursors_[0].taken;
  for (std::uint64_t first = taken.load(relaxed); first < count_;) {
    const std::uint64_t end = std::min(first + std::max((count_ - first) / 2 / threads_, chunk_), count_);
    if (taken.compare_exchange_weak(first, end, relaxed)) {
      run(first, end, worker);
      first = taken.load(relaxed);
    }
  }
}

} // namespace perch::cpu
