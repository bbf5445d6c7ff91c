// One call's command queue.
//
// It is one queue, in order, even where the call would let copies overlap kernels: OpenCL does not say what
// happens to a buffer that one queue writes while another's kernel has it as an argument. Every command has
// an event, since clFinish may succeed although a command has not.
#include "client/device/gate.h"
#include "client/opencl/build.h"
#include "client/opencl/context.h"

#include <algorithm>

namespace perch::opencl {
namespace {

/// A time loop may launch millions of kernels, and the driver keeps each until it has run.
constexpr std::size_t most_pending = 512;

class Queue final : public gpu::Lane {
public:
  explicit Queue(Context& context) : context_(context), icd_(context.icd) { pending_.reserve(most_pending); }

  ~Queue() override {
    if (handle_)
      context_.note(icd_.release_queue(handle_));
  }

  Attempt<> begin(gpu::LaneOptions /*options*/, gpu::Effort& /*effort*/) override {
    clock_ = {};
    cl_int status = CL_SUCCESS;
    if (!handle_)
      handle_ = icd_.create_queue(context_.handle, context_.facts.handle, CL_QUEUE_PROFILING_ENABLE, &status);
    return check(status, Fallback::driver_error, "creating a queue");
  }

  Attempt<> clear(std::uint64_t address, std::uint64_t bytes) override {
    if (context_.is_oclgrind())
      return rewrite(address, nullptr, bytes);
    static constexpr std::array<cl_uchar, 16> zeros{};
    const Buffer buffer = context_.buffer_at(address);
    const std::size_t width = (address | bytes) % zeros.size() == 0 ? zeros.size() : 1;
    return enqueue(Fallback::transfer_failed, "clearing device memory", [&](cl_event* event) {
      return icd_.fill(handle_, buffer.handle, zeros.data(), width, address - buffer.address, bytes, 0,
                       nullptr, event);
    });
  }

  Attempt<> send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes) override {
    if (context_.is_oclgrind())
      return rewrite(address, staged, bytes);
    return copy(icd_.send, staged, address, bytes, "copying to the device");
  }

  Attempt<> receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes) override {
    return copy(icd_.receive, staged, address, bytes, "copying from the device");
  }

  Attempt<> close_slot(std::size_t slot) override {
    slot_sent_[slot] = commands();
    return flush();
  }

  Attempt<> wait_for_slot(std::size_t slot) override {
    return check(retire(slot_sent_[slot]), Fallback::transfer_failed, "copying to the device");
  }

  Attempt<> launch(const gpu::Launch& launch) override {
    if (Attempt<> safe = context_.check_process(); !safe)
      return safe;
    const KernelInfo& info = launch.program.region.kernels[launch.kernel];
    Kernel& kernel = static_cast<Built&>(*launch.program.image).kernels[launch.kernel];
    std::array<std::size_t, 3> local{};
    std::array<std::size_t, 3> global{};
    for (std::size_t d = 0; d < global.size(); ++d) {
      local[d] = launch.shape.block[d];
      global[d] = local[d] * launch.shape.grid[d];
    }
    return enqueue(Fallback::launch_failed, info.name,
                   [&](cl_event* event) {
                     const std::lock_guard lock(kernel.arguments);
                     const cl_int status = set_arguments(kernel.handle, info, launch);
                     return status != CL_SUCCESS
                                ? status
                                : icd_.launch(handle_, kernel.handle, global.size(), nullptr, global.data(),
                                              local.data(), 0, nullptr, event);
                   })
        .map([&] {
          if (clock_.running) {
            clock_.last = commands();
            clock_.first = clock_.first.value_or(commands());
          }
        });
  }

  Attempt<> flush() override {
    if (std::exchange(flushed_, commands()) == commands())
      return {};
    return check(icd_.flush(handle_), Fallback::driver_error, "flushing the queue");
  }

  Attempt<> order(gpu::Stream /*earlier*/, gpu::Stream /*later*/) override { return {}; }

  Attempt<> start_clock() override { return clock_.running = true, Attempt<>(); }
  Attempt<> stop_clock() override { return clock_.running = false, Attempt<>(); }

  std::optional<double> kernel_seconds() override {
    if (!clock_.started || !clock_.ended || *clock_.ended < *clock_.started)
      return std::nullopt;
    return static_cast<double>(*clock_.ended - *clock_.started) * 1e-9;
  }

  Attempt<> wait() override { return check(synchronize(), Fallback::launch_failed, "running the kernels"); }

  bool drain() noexcept override { return synchronize() == CL_SUCCESS && !failed_; }

private:
  /// Commands are numbered from 1. This is the latest one's number.
  std::uint64_t commands() const { return retired_ + pending_.size(); }

  Attempt<> check(cl_int status, Fallback reason, std::string_view action) {
    failed_ |= status != CL_SUCCESS;
    // A driver may put off allocating a buffer until its first use, so the pool has not heard of this.
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
      free_idle_blocks(context_, gpu::Memory::device);
    return context_.check(status, reason, action);
  }

  Attempt<> enqueue(Fallback reason, std::string_view action, const auto& call) {
    if (gpu::gate_is_closed())
      return fall_back(Fallback::exiting);
    cl_int status = pending_.size() == most_pending ? retire(retired_ + most_pending / 2) : CL_SUCCESS;
    cl_event event = nullptr;
    if (status == CL_SUCCESS)
      status = call(&event);
    if (status == CL_SUCCESS)
      pending_.push_back(event);
    busy_ = true;
    return check(status, reason, action);
  }

  /// After a fill, or a write to part of a buffer, Oclgrind takes all the rest for uninitialised, whatever a
  /// kernel stores there. So this writes the whole buffer. Null stands for zeros.
  Attempt<> rewrite(std::uint64_t address, const std::byte* staged, std::uint64_t bytes) {
    const Buffer buffer = context_.buffer_at(address);
    std::vector<std::byte> whole(buffer.bytes);
    const auto move = [&](const auto& function) {
      return enqueue(Fallback::transfer_failed, "copying to the device", [&](cl_event* event) {
        return function(handle_, buffer.handle, CL_TRUE, 0, whole.size(), whole.data(), 0, nullptr, event);
      });
    };
    return move(icd_.receive).and_then([&] {
      std::byte* const part = whole.data() + (address - buffer.address);
      if (staged)
        std::copy_n(staged, bytes, part);
      else
        std::fill_n(part, bytes, std::byte());
      return move(icd_.send);
    });
  }

  Attempt<> copy(const auto& function, auto* staged, std::uint64_t address, std::uint64_t bytes,
                 std::string_view action) {
    const Buffer buffer = context_.buffer_at(address);
    return enqueue(Fallback::transfer_failed, action, [&](cl_event* event) {
      return function(handle_, buffer.handle, CL_FALSE, address - buffer.address, bytes, staged, 0, nullptr,
                      event);
    });
  }

  cl_int set_arguments(cl_kernel kernel, const KernelInfo& info, const gpu::Launch& launch) const {
    cl_int status = CL_SUCCESS;
    cl_uint argument = 0;
    const auto set = [&](const void* value, std::size_t size) {
      if (status == CL_SUCCESS)
        status = icd_.set_argument(kernel, argument++, size, value);
    };
    std::size_t buffers = 0;
    for (std::uint32_t i = 0; i < info.parameters; ++i) {
      cl_ulong word = launch.arguments[i];
      if (buffers < info.buffers.size() && info.buffers[buffers].parameter == i) {
        const Buffer buffer = context_.buffer_at(launch.buffers[buffers++]);
        set(static_cast<const void*>(&buffer.handle), sizeof(cl_mem));
        word -= buffer.address;
      }
      set(&word, sizeof word);
    }
    return status;
  }

  /// Leaves the time as it is unless that command is among the first `count` pending ones.
  void read_time(std::optional<cl_ulong>& time, std::optional<std::uint64_t> command, std::size_t count,
                 cl_profiling_info what) const noexcept {
    if (!command || *command <= retired_ || *command > retired_ + count)
      return;
    cl_ulong value = 0;
    const cl_int status =
        icd_.event_time(pending_[*command - retired_ - 1], what, sizeof value, &value, nullptr);
    time = status == CL_SUCCESS ? std::optional(value) : std::nullopt;
  }

  /// Waits for the commands up to that one, and says whether all of them succeeded.
  cl_int retire(std::uint64_t last) noexcept {
    if (last <= retired_)
      return CL_SUCCESS;
    const std::span events = std::span(pending_).first(last - retired_);
    const cl_int status = icd_.wait(events.size(), events.data());
    if (status == CL_SUCCESS) {
      read_time(clock_.started, clock_.first, events.size(), CL_PROFILING_COMMAND_START);
      read_time(clock_.ended, clock_.last, events.size(), CL_PROFILING_COMMAND_END);
    }
    for (cl_event event : events)
      context_.note(icd_.release_event(event));
    pending_.erase(pending_.begin(), pending_.begin() + std::ssize(events));
    retired_ = last;
    return status;
  }

  /// Either call alone waits for all, so one that fails does not leave the device at work in freed memory.
  cl_int synchronize() noexcept {
    if (!busy_)
      return CL_SUCCESS;
    const cl_int finished = icd_.finish(handle_);
    const cl_int succeeded = retire(commands());
    context_.note(finished);
    context_.note(succeeded);
    busy_ = finished != CL_SUCCESS;
    return finished != CL_SUCCESS ? finished : succeeded;
  }

  Context& context_;
  const Icd& icd_;
  cl_command_queue handle_ = nullptr;
  std::vector<cl_event> pending_; // Of the commands after `retired_`.
  std::uint64_t retired_ = 0;
  std::uint64_t flushed_ = 0;
  std::array<std::uint64_t, gpu::ring_slots> slot_sent_{};
  bool busy_ = false;
  bool failed_ = false;

  struct KernelClock {
    bool running = false;
    std::optional<std::uint64_t> first; // The launches that it spans.
    std::optional<std::uint64_t> last;
    std::optional<cl_ulong> started; // In the device's nanoseconds.
    std::optional<cl_ulong> ended;
  } clock_;
};

} // namespace

std::unique_ptr<gpu::Lane> Context::new_lane() {
  return std::make_unique<Queue>(*this);
}

} // namespace perch::opencl
