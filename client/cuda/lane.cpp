#include "client/cuda/lane.h"

#include "client/cuda/module.h"
#include "client/device/gate.h"

namespace perch::cuda {

using gpu::Stream;

std::unique_ptr<gpu::Lane> Device::new_lane() {
  return std::make_unique<Lane>(*this);
}

Lane::~Lane() {
  const auto destroy = [&](auto* handle, const auto& function) {
    if (handle)
      note(device_, function(handle));
  };
  destroy_graphs(device_, graphs_);
  for (CUevent_st* event : slot_sent_)
    destroy(event, device_.driver.destroy_event);
  for (CUevent_st* event : {handover_, kernels_started_, kernels_ended_})
    destroy(event, device_.driver.destroy_event);
  for (CUstream_st* stream : streams_)
    destroy(stream, device_.driver.destroy_stream);
}

Attempt<> Lane::begin(gpu::LaneOptions options, gpu::Effort& effort) {
  options_ = options;
  effort_ = &effort;
  ++graphs_.calls;
  batch_.launches.clear(); // A call that failed may have left some.
  batch_.arguments.clear();
  for (CUstream_st*& stream : std::span(streams_).first(options.overlap ? stream_count : 1)) {
    if (stream)
      continue;
    CUstream_st* created = nullptr;
    const Status status = device_.driver.create_stream(&created, stream_non_blocking);
    if (status != Status::success)
      return check(device_, status, Fallback::driver_error, "creating a stream");
    stream = created;
  }
  return {};
}

CUstream_st* Lane::use(Stream stream) {
  const std::size_t index = options_.overlap ? static_cast<std::size_t>(stream) : 0;
  busy_[index] = true;
  return streams_[index];
}

Attempt<> Lane::queued(Status status, Fallback reason, std::string_view action) {
  if (gpu::gate_is_closed())
    return fall_back(Fallback::exiting);
  return check(device_, status, reason, action);
}

Attempt<> Lane::record(CUevent_st*& event, Stream stream, bool timed) {
  if (stream == Stream::kernels)
    if (Attempt<> flushed = flush(); !flushed)
      return flushed;
  if (!event) {
    CUevent_st* created = nullptr;
    const Status status = device_.driver.create_event(&created, timed ? 0 : event_disable_timing);
    if (status != Status::success)
      return check(device_, status, Fallback::driver_error, "creating an event");
    event = created;
  }
  return queued(device_.driver.record(event, use(stream)), Fallback::driver_error, "recording an event");
}

Attempt<> Lane::clear(std::uint64_t address, std::uint64_t bytes) {
  return queued(device_.driver.fill(address, 0, bytes, use(Stream::uploads)), Fallback::transfer_failed,
                "clearing device memory");
}

Attempt<> Lane::send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes) {
  return queued(device_.driver.send(address, staged, bytes, use(Stream::uploads)), Fallback::transfer_failed,
                "copying to the device");
}

Attempt<> Lane::close_slot(std::size_t slot) {
  return record(slot_sent_[slot], Stream::uploads);
}

Attempt<> Lane::wait_for_slot(std::size_t slot) {
  return queued(device_.driver.host_wait(slot_sent_[slot]), Fallback::transfer_failed,
                "copying to the device");
}

Attempt<> Lane::receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes) {
  return flush().and_then([&] {
    return queued(device_.driver.receive(staged, address, bytes, use(Stream::downloads)),
                  Fallback::transfer_failed, "copying from the device");
  });
}

Attempt<> Lane::order(Stream earlier, Stream later) {
  if (!options_.overlap)
    return {};
  return flush().and_then([&] { return record(handover_, earlier); }).and_then([&] {
    return queued(device_.driver.stream_wait(use(later), handover_, 0), Fallback::driver_error,
                  "ordering streams");
  });
}

Attempt<> Lane::launch(const gpu::Launch& launch) {
  const KernelInfo& info = launch.program.region.kernels[launch.kernel];
  batch_.launches.push_back({module_of(launch.program).functions[launch.kernel], info.name.c_str(),
                             launch.shape.grid, launch.shape.block, info.parameters});
  batch_.arguments.insert(batch_.arguments.end(), launch.arguments, launch.arguments + info.parameters);
  return batch_.is_full() ? flush() : Attempt<>();
}

Attempt<> Lane::launch_now(CUfunc_st* function, std::string_view name, const Shape& shape,
                           unsigned shared_bytes, void** parameters) {
  const Triple& grid = shape.grid;
  const Triple& block = shape.block;
  return flush().and_then([&] {
    return queued(device_.driver.launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                        shared_bytes, use(Stream::kernels), parameters, nullptr),
                  Fallback::launch_failed, name);
  });
}

Attempt<> Lane::launch_one_by_one() {
  batch_.point_at_arguments(parameters_);
  void** parameters = parameters_.data();
  for (const auto& [function, name, grid, block, count] : batch_.launches) {
    const Status status = device_.driver.launch(function, grid[0], grid[1], grid[2], block[0], block[1],
                                                block[2], 0, use(Stream::kernels), parameters, nullptr);
    if (Attempt<> launched = queued(status, Fallback::launch_failed, name); !launched)
      return launched;
    parameters += count;
  }
  return {};
}

Attempt<> Lane::flush() {
  if (batch_.launches.empty())
    return {};
  CUgraphExec_st* const graph =
      options_.replay ? find_graph(device_, graphs_, batch_, effort_->setup_seconds) : nullptr;
  if (graph) {
    ++effort_->graph_launches;
    effort_->replayed_launches += batch_.launches.size();
  }
  Attempt<> launched = graph ? queued(device_.driver.launch_graph(graph, use(Stream::kernels)),
                                      Fallback::launch_failed, "launching a graph")
                             : launch_one_by_one();
  batch_.launches.clear();
  batch_.arguments.clear();
  return launched;
}

std::optional<double> Lane::kernel_seconds() {
  float milliseconds = 0;
  const Status status = device_.driver.elapsed_time(&milliseconds, kernels_started_, kernels_ended_);
  note(device_, status);
  return status == Status::success ? std::optional(milliseconds / 1000.0) : std::nullopt;
}

Status Lane::synchronize() noexcept {
  Status first_error = Status::success;
  for (std::size_t i = 0; i < stream_count; ++i) {
    const Status status = busy_[i] ? device_.driver.synchronize(streams_[i]) : Status::success;
    note(device_, status);
    busy_[i] = status != Status::success;
    if (first_error == Status::success)
      first_error = status;
  }
  return first_error;
}

Attempt<> Lane::wait() {
  return flush().and_then(
      [&] { return check(device_, synchronize(), Fallback::launch_failed, "running the kernels"); });
}

} // namespace perch::cuda
