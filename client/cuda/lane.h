// One call's streams, events and graphs. Each is made when it is first needed.
#pragma once

#include "client/cuda/device.h"
#include "client/cuda/graphs.h"

namespace perch::cuda {

class Lane final : public gpu::Lane {
public:
  explicit Lane(Device& device) : device_(device) {}
  ~Lane() override;

  Attempt<> begin(gpu::LaneOptions options, gpu::Effort& effort) override;
  Attempt<> clear(std::uint64_t address, std::uint64_t bytes) override;
  Attempt<> send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes) override;
  Attempt<> close_slot(std::size_t slot) override;
  Attempt<> wait_for_slot(std::size_t slot) override;
  Attempt<> launch(const gpu::Launch& launch) override;
  Attempt<> flush() override;
  Attempt<> receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes) override;
  Attempt<> order(gpu::Stream earlier, gpu::Stream later) override;
  Attempt<> start_clock() override { return record(kernels_started_, gpu::Stream::kernels, true); }
  Attempt<> stop_clock() override { return record(kernels_ended_, gpu::Stream::kernels, true); }
  std::optional<double> kernel_seconds() override;
  Attempt<> wait() override;
  bool drain() noexcept override { return synchronize() == Status::success; }

  /// For a kernel with parameters of any size, or dynamic shared memory. It is never part of a graph.
  Attempt<> launch_now(CUfunc_st* function, std::string_view name, const Shape& shape, unsigned shared_bytes,
                       void** parameters);

private:
  static constexpr std::size_t stream_count = 3;

  CUstream_st* use(gpu::Stream stream);
  Attempt<> queued(Status status, Fallback reason, std::string_view action);
  Attempt<> record(CUevent_st*& event, gpu::Stream stream, bool timed = false);
  Attempt<> launch_one_by_one();
  Status synchronize() noexcept;

  Device& device_;
  gpu::LaneOptions options_;
  gpu::Effort* effort_ = nullptr;
  std::array<CUstream_st*, stream_count> streams_{};
  std::array<bool, stream_count> busy_{}; // The stream may hold unfinished work.
  std::array<CUevent_st*, gpu::ring_slots> slot_sent_{};
  CUevent_st* handover_ = nullptr; // A stream waits for the record that came before, so one event serves all.
  CUevent_st* kernels_started_ = nullptr;
  CUevent_st* kernels_ended_ = nullptr;
  Graphs graphs_;
  Batch batch_;
  std::vector<void*> parameters_;
};

} // namespace perch::cuda
