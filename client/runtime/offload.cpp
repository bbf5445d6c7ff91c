#include "client/runtime/offload.h"

#include <limits>

namespace perch {
namespace {

/// Takes room at `end`, on a cache line's boundary.
std::uint64_t reserve(std::uint64_t& end, std::uint64_t bytes) {
  return std::exchange(end, end + (bytes + 63) / 64 * 64);
}

std::uint64_t points_in(const std::int64_t* extents) {
  std::uint64_t points = 1;
  for (int d = 0; d < 3; ++d)
    if (__builtin_mul_overflow(points, extents[d], &points))
      return std::numeric_limits<std::uint64_t>::max();
  return points;
}

} // namespace

Offload::Offload(abi::Region& region, abi::Array* arrays)
    : region_(region), arrays_(arrays), session_(region.program) {
  tally_.kernels.resize(region.info.kernels.size());
}

/// Returns the size of the staging buffer. Results reuse the room of what was sent, since the device has
/// taken all of that before it delivers any.
Attempt<std::uint64_t> Offload::plan() {
  std::uint64_t sent_end = 0;
  std::uint64_t written_end = 0;
  for (std::size_t i = 0; i < region_.info.arrays.size(); ++i) {
    const ArrayView view = view_of(region_.info, arrays_, i);
    if (view.info.role == ArrayRole::watched)
      continue;
    const std::optional<DeviceLayout> layout = lay_out(view.info, {arrays_[i].dimensions, view.info.rank});
    if (!layout)
      return fall_back(Fallback::size_overflow);
    const Transfer written = plan_transfer(view, written_box);
    Mirror mirror{arrays_[i], view, *layout, plan_transfer(view, sent_box), written, Rows(written)};
    mirror.sent_at = reserve(sent_end, mirror.sent.staged_bytes());
    mirror.written_at = reserve(written_end, written.staged_bytes());
    mirror.mask_at = reserve(written_end, view.info.masked ? written.staged_elements() : 0);
    mirrors_.push_back(std::move(mirror));
  }
  return std::max(sent_end, written_end);
}

Attempt<> Offload::allocate(Mirror& mirror) {
  const DeviceLayout& layout = mirror.layout;
  const std::uint64_t size = mirror.view.info.element_size;
  mirror.array.device = mirror.array.mask = 0;
  if (layout.elements == 0)
    return {};
  const Attempt<std::uint64_t> memory = session_.allocate(layout.lead + layout.elements * size);
  if (!memory)
    return fall_back(memory.error());
  mirror.first = *memory + layout.lead;
  mirror.array.device = mirror.first - layout.origin * size;
  if (mirror.view.info.cleared)
    if (Attempt<> queued = session_.clear(mirror.first, layout.elements * size); !queued)
      return queued;
  if (!mirror.view.info.masked)
    return {};
  return session_.allocate(layout.elements).and_then([&](std::uint64_t mask) {
    mirror.first_mark = mask;
    mirror.array.mask = mask - layout.origin;
    return session_.clear(mask, layout.elements);
  });
}

Attempt<> Offload::send(const Mirror& mirror) {
  const Transfer& transfer = mirror.sent;
  if (transfer.pieces == 0)
    return {};
  std::byte* const staged = session_.staging() + mirror.sent_at;
  if (mirror.view.info.sent_is_touched)
    gather(Rows(transfer), staged);
  else if (!try_gather(Rows(transfer), staged))
    return fall_back(Fallback::unreadable, "cannot read all of " + mirror.view.info.name);

  const std::uint64_t bytes = transfer.piece * transfer.element_size;
  for (std::uint64_t i = 0; i < transfer.pieces; ++i) {
    const std::uint64_t address = mirror.first + transfer.piece_start(i) * transfer.element_size;
    if (Attempt<> queued = session_.send(address, staged + i * bytes, bytes); !queued)
      return queued;
    tally_.bytes_to_device += bytes;
  }
  return {};
}

Attempt<> Offload::send() {
  Attempt<> done = plan().and_then([&](std::uint64_t staging_bytes) { return session_.open(staging_bytes); });
  for (Mirror& mirror : mirrors_)
    if (done)
      done = allocate(mirror);
  if (done)
    done = session_.pin_staging();
  for (const Mirror& mirror : mirrors_)
    if (done)
      done = send(mirror);
  return done;
}

Attempt<> Offload::launch(std::uint64_t kernel, const std::int64_t* extents, const std::int64_t* blocks,
                          const std::uint64_t* arguments) {
  if (kernel >= tally_.kernels.size() || std::min({extents[0], extents[1], extents[2]}) < 1)
    return fall_back(Fallback::launch_failed, "the artifact asked for an impossible launch");
  const Triple& block = region_.info.kernels[kernel].block;
  const std::optional<Shape> fitted = blocks ? exact_shape(block, blocks, session_.limits(kernel))
                                             : choose_shape(block, extents, session_.limits(kernel));
  if (!fitted)
    return fall_back(Fallback::launch_failed, "the device cannot launch the kernel's grid or block");
  const Shape& shape = *fitted;
  return session_.launch(kernel, shape, arguments).map([&] {
    const std::uint64_t points = points_in(extents);
    tally_.kernels[kernel] = {tally_.kernels[kernel].launches + 1, shape};
    tally_.parallel_launches += points > 1 ? 1 : 0;
    tally_.max_threads = std::max(tally_.max_threads, points);
  });
}

Attempt<> Offload::receive(const Transfer& transfer, std::uint64_t first, std::uint64_t size,
                           std::uint64_t staged_at) {
  const std::uint64_t bytes = transfer.piece * size;
  for (std::uint64_t i = 0; i < transfer.pieces; ++i) {
    std::byte* const staged = session_.staging() + staged_at + i * bytes;
    if (Attempt<> queued = session_.receive(staged, first + transfer.piece_start(i) * size, bytes); !queued)
      return queued;
    tally_.bytes_to_host += bytes;
  }
  return {};
}

Attempt<> Offload::receive() {
  for (const Mirror& mirror : mirrors_) {
    Attempt<> queued = receive(mirror.written, mirror.first, mirror.written.element_size, mirror.written_at);
    if (queued && mirror.view.info.masked)
      queued = receive(mirror.written, mirror.first_mark, 1, mirror.mask_at);
    if (!queued)
      return queued;
  }
  return session_.wait();
}

void Offload::commit() noexcept {
  const std::byte* const staging = session_.staging();
  for (const Mirror& mirror : mirrors_) {
    if (mirror.view.info.masked)
      scatter_marked(mirror.written_rows, staging + mirror.written_at, staging + mirror.mask_at);
    else
      scatter(mirror.written_rows, staging + mirror.written_at);
  }
  tally_.runs = 1;
}

std::vector<Delivery> Offload::keep_results() {
  const std::byte* const staging = session_.staging();
  std::vector<Delivery> results;
  for (const Mirror& mirror : mirrors_)
    if (mirror.written.pieces > 0)
      results.push_back(
          keep_delivery(mirror.view, mirror.written, staging + mirror.written_at, staging + mirror.mask_at));
  tally_.runs = 1;
  return results;
}

} // namespace perch
