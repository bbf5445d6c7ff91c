#include "client/kernels/run.h"

#include "client/cuda/lane.h"
#include "client/guest/process.h"
#include "client/runtime/mirror.h"
#include "client/runtime/residence.h"
#include "client/runtime/residency.h"

#include <cstring>

namespace perch::kernels {
namespace {

Transfer transfer_of(const std::string& bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(bytes.data());
  return plan_transfer(Hull{begin, begin + bytes.size()});
}

/// The limits that differ between GPUs, and so are no fault of the caller's.
Attempt<> check_device_limits(const Job& job) {
  const auto [x, y, z] = job.launch.block;
  if (const std::uint32_t most = job.code.program.image->limits[job.kernel].threads; x * y * z > most)
    return fall_back(Fallback::launch_failed,
                     "this GPU has registers for only " + std::to_string(most) +
                         " of the kernel's threads in a block; give it __launch_bounds__");
  if (const std::uint64_t most = job.code.dynamic_shared_room[job.kernel]; job.launch.shared_bytes > most)
    return fall_back(Fallback::launch_failed, "this GPU allows the kernel only " + std::to_string(most) +
                                                  " bytes of dynamic shared memory");
  return {};
}

class Run {
public:
  Run(const Job& job, Effects& effects)
      : job_(job), kernel_(job.code.module.kernels[job.kernel]), effects_(effects),
        turn_(kernel_.uses.empty() ? nullptr : job.variables.take_turn()),
        residence_(job.arrays.region, job.arrays.arrays.data()),
        session_(job.code.program.device, job.policy.memory) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() {
    effects_.bytes_to_device = uploader_.bytes_sent();
    effects_.allocations = session_.effort().allocations;
  }

  Attempt<> perform() {
    return residence_.claim(job_.code.program.device, true)
        .and_then([&] { return plan(); })
        .and_then([&] { return session_.open(); })
        .and_then([&] { return residence_.allocate(session_, uploader_); })
        .and_then([&] { return each_mirror([&](Mirror& mirror) { return allocate(session_, mirror); }); })
        .and_then([&] { return uploader_.pin(); })
        .and_then([&] { return stage_results(session_, uploader_, mirrors_, unpinned_results_); })
        .and_then([&] { return residence_.send(uploader_); })
        .and_then(
            [&] { return each_mirror([&](Mirror& mirror) { return send(session_, uploader_, mirror); }); })
        .and_then([&] { return send_variables(); })
        .and_then([&] { return launch(); })
        .and_then([&] { return each_mirror([&](Mirror& mirror) { return receive_array(mirror); }); })
        .and_then([&] { return receive_variables(); })
        .and_then([&] { return session_.lane().wait(); })
        .map([&] { commit_all(); });
  }

private:
  Attempt<> each_mirror(const auto& step) {
    for (Mirror& mirror : mirrors_)
      if (Attempt<> done = step(mirror); !done)
        return done;
    return {};
  }

  /// A resident array is always used in place, since its elements are bytes.
  Attempt<> plan() {
    Arrays& arrays = job_.arrays;
    mirrors_.reserve(arrays.arrays.size());
    for (std::uint32_t i = 0; i < arrays.arrays.size(); ++i) {
      std::optional<Mirror> mirror =
          plan_mirror(arrays.region, arrays.arrays.data(), i, residence_.range_of(i));
      if (!mirror)
        return fall_back(Fallback::size_overflow);
      uploader_.announce(mirrors_.emplace_back(std::move(*mirror)).sent);
    }
    for (const std::uint32_t index : kernel_.uses)
      if (const Variables::Value& value = job_.variables.value(index); value.is_stale)
        uploader_.announce(transfer_of(value.bytes));
    for (const std::uint32_t index : kernel_.writes)
      new_values_.emplace_back(job_.code.module.variables[index].size, '\0');
    return {};
  }

  Attempt<> send_variables() {
    for (const std::uint32_t index : kernel_.uses)
      if (const Variables::Value& value = job_.variables.value(index); value.is_stale)
        if (Attempt<> sent = uploader_.send(transfer_of(value.bytes), job_.code.addresses[index], nullptr);
            !sent)
          return sent;
    return {};
  }

  /// The bytes of a parameter, with its pointers as the device has them.
  std::string parameter_value(const perch_argument& argument, const DeviceParameter& parameter) const {
    const void* const source =
        argument.kind == PERCH_VALUE ? argument.address : static_cast<const void*>(&argument.address);
    std::string bytes(static_cast<const char*>(source), parameter.size);
    for (const std::uint32_t offset : parameter.pointers) {
      std::uint64_t pointer = 0;
      std::memcpy(&pointer, &bytes[offset], sizeof pointer);
      pointer = device_address(job_.arrays, pointer);
      std::memcpy(&bytes[offset], &pointer, sizeof pointer);
    }
    return bytes;
  }

  Attempt<> launch() {
    const Launch& launch = job_.launch;
    std::vector<std::string> values(kernel_.parameters.size());
    std::vector<void*> parameters(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = parameter_value(launch.arguments[i], kernel_.parameters[i]);
      parameters[i] = values[i].data();
    }
    // Should the launch fail from here on, the device's copies are worthless.
    for (const std::uint32_t index : kernel_.writes)
      job_.variables.value(index).is_stale = true;
    residence_.begin_writing();
    effects_.launched = true;
    auto& lane = static_cast<cuda::Lane&>(session_.lane());
    return lane.launch_now(cuda::module_of(job_.code.program).functions[job_.kernel], kernel_.name.source,
                           {std::to_array(launch.grid), std::to_array(launch.block)}, launch.shared_bytes,
                           parameters.data());
  }

  Attempt<> receive_array(const Mirror& mirror) {
    return mirror.written_rows ? receive(session_, mirror, effects_.bytes_to_host) : Attempt<>();
  }

  Attempt<> receive_variables() {
    for (std::size_t i = 0; i < new_values_.size(); ++i) {
      std::string& bytes = new_values_[i];
      if (Attempt<> queued = session_.lane().receive(reinterpret_cast<std::byte*>(bytes.data()),
                                                     job_.code.addresses[kernel_.writes[i]], bytes.size());
          !queued)
        return queued;
      effects_.bytes_to_host += bytes.size();
    }
    return {};
  }

  /// It allocates nothing: `plan` has asked for each value.
  void commit_all() noexcept {
    for (const Mirror& mirror : mirrors_)
      commit(mirror, job_.policy.threads);
    residence_.commit();
    const auto lock = lock_state();
    for (std::size_t i = 0; i < new_values_.size(); ++i)
      job_.variables.value(kernel_.writes[i]).bytes.swap(new_values_[i]);
    for (const std::uint32_t index : kernel_.uses)
      job_.variables.value(index).is_stale = false;
  }

  const Job& job_;
  const DeviceKernel& kernel_;
  Effects& effects_;
  Turnstile::Turn turn_; // The variables'. It comes before the turn for kept memory.
  std::vector<Mirror> mirrors_;

  // The session waits for the device when it goes, so what the device uses comes before it.
  std::vector<std::string> new_values_; // Parallels DeviceKernel::writes.
  std::unique_ptr<std::byte[]> unpinned_results_;
  Residence residence_;
  gpu::Session session_;
  Uploader uploader_{session_, job_.policy.threads};
};

} // namespace

Attempt<> run_on_gpu(const Job& job, Effects& effects) {
  if (job.arrays.is_tangled)
    return fall_back(Fallback::overlap, "an array that is only read joins two that are written");
  Attempt<> done = check_device_limits(job).and_then([&] { return Run(job, effects).perform(); });
  forget_verdict(); // A Residence leaves one for a region's original, and a launch has none.
  return done;
}

} // namespace perch::kernels
