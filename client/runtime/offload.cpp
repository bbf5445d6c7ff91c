#include "client/runtime/offload.h"

#include <limits>

namespace perch {
namespace {

using gpu::Stream;

std::uint64_t points_in(const std::int64_t* extents) {
  std::uint64_t points = 1;
  for (int d = 0; d < 3; ++d)
    if (__builtin_mul_overflow(points, extents[d], &points))
      return std::numeric_limits<std::uint64_t>::max();
  return points;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool lists(const std::vector<std::uint32_t>& arrays, const Mirror& mirror) {
  return std::ranges::find(arrays, mirror.index) != arrays.end();
}

} // namespace

Offload::Offload(abi::Region& region, abi::Array* arrays, OffloadOptions options)
    : region_(region), arrays_(arrays), options_(options), residence_(region.info, arrays),
      session_(region.program.device, region.policy.memory) {
  tally_.kernels.resize(region.info.kernels.size());
}

Offload::~Offload() {
  tally_.bytes_to_device = uploader_.bytes_sent();
  tally_.allocations = session_.effort().allocations;
  tally_.graph_launches = session_.effort().graph_launches;
  tally_.replayed_launches = session_.effort().replayed_launches;
  tally_.best_kernel_seconds = region_.policy.time_kernels ? kernel_seconds_ : std::nullopt;
  count_attempt(region_, tally_);
}

Attempt<> Offload::plan() {
  const RegionInfo& info = region_.info;
  std::uint64_t crossing = 0;
  mirrors_.reserve(info.arrays.size());
  for (std::uint32_t i = 0; i < info.arrays.size(); ++i) {
    if (info.arrays[i].role == ArrayRole::watched)
      continue;
    std::optional<Mirror> planned = plan_mirror(info, arrays_, i, residence_.range_of(i));
    if (!planned)
      return fall_back(Fallback::size_overflow);
    const Mirror& mirror = mirrors_.emplace_back(std::move(*planned));
    if (!mirror.home) {
      uploader_.announce(mirror.sent);
      crossing += mirror.sent.staged_bytes() + mirror.result_bytes();
    }
  }

  // A small call gains less from streams and clocks than their driver calls cost. One that writes kept
  // memory must know that it can read all else before it starts.
  const bool large = crossing > chunk_bytes(session_.limits());
  const bool several_kernels = std::ranges::count(info.kernels, 0U, &KernelInfo::variant) > 1;
  const bool timed = options_.timed || region_.policy.time_kernels || region_.policy.time_calls;
  overlaps_ = large && several_kernels && !timed && !residence_.any();
  clocked_ = large || timed;
  return {};
}

Attempt<> Offload::allocate() {
  Attempt<> done = residence_.allocate(session_, uploader_);
  for (Mirror& mirror : mirrors_)
    if (done)
      done = perch::allocate(session_, mirror);
  return done;
}

Attempt<> Offload::send_kept_memory() {
  if (!residence_.any())
    return {};
  const Clock::time_point start = Clock::now();
  return residence_.send(uploader_).map([&] { keeping_seconds_ = seconds_since(start); });
}

/// Later kernels wait for these arrays, and the kernels so far run meanwhile.
Attempt<> Offload::send_arrays(const auto& wanted) {
  const auto is_due = [&](const Mirror& mirror) { return !mirror.is_sent && wanted(mirror); };
  if (std::ranges::none_of(mirrors_, is_due))
    return {};
  Attempt<> done = session_.lane().flush();
  for (Mirror& mirror : mirrors_)
    if (done && is_due(mirror)) {
      mirror.is_sent = true;
      done = perch::send(session_, uploader_, mirror);
    }
  return done.and_then([&] { return session_.lane().order(Stream::uploads, Stream::kernels); });
}

/// These arrays wait for the kernels so far, and later kernels run meanwhile.
Attempt<> Offload::receive_arrays(const auto& wanted) {
  const auto is_due = [&](const Mirror& mirror) {
    return mirror.written_rows && !mirror.is_received && wanted(mirror);
  };
  if (std::ranges::none_of(mirrors_, is_due))
    return {};
  // No kernel may have used the array, and then its mask has yet to be cleared.
  Attempt<> done =
      send_arrays(is_due).and_then([&] { return session_.lane().order(Stream::kernels, Stream::downloads); });
  for (Mirror& mirror : mirrors_)
    if (done && is_due(mirror)) {
      mirror.is_received = true;
      done = perch::receive(session_, mirror, tally_.bytes_to_host);
    }
  return done;
}

Attempt<> Offload::send() {
  return residence_.claim(region_.program.device, options_.in_place)
      .and_then([&] { return plan(); })
      .and_then([&] { return session_.open({.overlap = overlaps_, .replay = !options_.timed}); })
      .and_then([&] { return allocate(); })
      .and_then([&] { return uploader_.pin(); })
      .and_then([&] { return stage_results(session_, uploader_, mirrors_, unpinned_results_); })
      .and_then([&] { return send_kept_memory(); })
      .and_then([&] { return send_arrays([&](const Mirror&) { return !overlaps_; }); });
}

Attempt<> Offload::before_first_launch() {
  if (std::exchange(launched_, true))
    return {};
  Attempt<> done = clocked_ ? session_.lane().start_clock() : Attempt<>();
  for (const Mirror& mirror : mirrors_)
    if (done)
      done = copy_in(session_, mirror);
  if (done && !alarm_of(region_.info))
    residence_.begin_writing();
  return done;
}

/// Until this has passed, kernels have written only copies of what is kept on the device.
Attempt<> Offload::hear_alarm() {
  const auto is_alarm = [](const Mirror& mirror) { return mirror.view.info.alarm && mirror.written_rows; };
  const auto alarm = std::ranges::find_if(mirrors_, is_alarm);
  if (alarm != mirrors_.end()) {
    if (Attempt<> heard = receive_arrays(is_alarm).and_then([&] { return session_.lane().wait(); }); !heard)
      return heard;
    if (std::ranges::any_of(std::span(alarm->results, alarm->view.info.element_size),
                            [](std::byte each) { return each != std::byte{0}; }))
      return fall_back(Fallback::check_failed);
  }
  residence_.begin_writing();
  return {};
}

std::span<const std::uint64_t> Offload::find_buffers(const KernelInfo& kernel) {
  buffers_.clear();
  for (const BufferParameter& buffer : kernel.buffers) {
    const auto mirror = std::ranges::find(mirrors_, buffer.array, &Mirror::index);
    buffers_.push_back(mirror == mirrors_.end() ? 0 : buffer.mask ? mirror->first_mark : mirror->first);
  }
  return buffers_;
}

Attempt<> Offload::launch(std::uint64_t kernel, const std::int64_t* extents, const std::int64_t* blocks,
                          const std::uint64_t* arguments) {
  if (kernel >= tally_.kernels.size() || std::min({extents[0], extents[1], extents[2]}) < 1)
    return fall_back(Fallback::launch_failed, "the artifact asked for an impossible launch");
  const KernelInfo& info = region_.info.kernels[kernel];
  const ShapeLimits& limits = region_.program.image->limits[kernel];
  const std::optional<Shape> shape =
      blocks ? exact_shape(info.block, blocks, limits) : choose_shape(info.block, extents, limits);
  if (!shape)
    return fall_back(Fallback::launch_failed, "the device cannot launch the kernel's grid or block");

  const auto is_used = [&](const Mirror& mirror) { return info.uses.empty() || lists(info.uses, mirror); };
  const auto is_complete = [&](const Mirror& mirror) {
    return overlaps_ && mirror.results_pinned && lists(info.completes, mirror);
  };
  return send_arrays(is_used)
      .and_then([&] { return before_first_launch(); })
      .and_then([&] {
        return session_.lane().launch({region_.program, kernel, *shape, arguments, find_buffers(info)});
      })
      .and_then([&] {
        const std::uint64_t points = points_in(extents);
        tally_.kernels[kernel] = {tally_.kernels[kernel].launches + 1, *shape};
        tally_.parallel_launches += points > 1 ? 1 : 0;
        tally_.max_threads = std::max(tally_.max_threads, points);
        return receive_arrays(is_complete);
      });
}

Attempt<> Offload::receive() {
  Attempt<> done = before_first_launch().and_then([&] { return hear_alarm(); });
  for (const Mirror& mirror : mirrors_)
    if (done)
      done = copy_out(session_, mirror);
  if (done && clocked_)
    done = session_.lane().stop_clock();
  return done.and_then([&] { return receive_arrays([](const Mirror&) { return true; }); })
      .and_then([&] { return session_.lane().wait(); })
      .map([&] { kernel_seconds_ = clocked_ ? session_.lane().kernel_seconds() : std::nullopt; });
}

void Offload::commit() noexcept {
  for (const Mirror& mirror : mirrors_)
    perch::commit(mirror, region_.policy.threads);
  residence_.commit();
  tally_.runs = 1;
}

std::vector<Delivery> Offload::keep_results() {
  std::vector<Delivery> results;
  for (const Mirror& mirror : mirrors_)
    if (mirror.written_rows && !mirror.view.info.alarm)
      results.push_back(keep_delivery(mirror.view, mirror.written, mirror.results, mirror.marks()));
  tally_.runs = 1;
  return results;
}

CallTimes Offload::times() const {
  return {seconds_since(start_), session_.effort().setup_seconds + keeping_seconds_, kernel_seconds_};
}

} // namespace perch
