// Times whole calls of one small kernel, by the path that every call takes. Each rate comes from the
// difference between two calls that differ in one thing.
#include "client/route/measure.h"

#include "client/guest/process.h"
#include "client/runtime/offload.h"

namespace perch {
namespace {

// for (i = thread; i < points; i += threads) { x = a[i]; repeat (rounds) x = x * x + x; a[i] = x; }
constexpr const char* kernel_ptx = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry perch_rates(.param .u64 array, .param .u64 points, .param .u64 rounds) {
  .reg .pred %done;
  .reg .b32 %block, %width, %lane, %blocks, %left, %rounds;
  .reg .b64 %array, %points, %i, %step, %at;
  .reg .f32 %x;
  ld.param.u64 %array, [array];
  ld.param.u64 %points, [points];
  ld.param.u64 %at, [rounds];
  cvt.u32.u64 %rounds, %at;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %lane, %tid.x;
  mov.u32 %blocks, %nctaid.x;
  cvt.u64.u32 %i, %lane;
  mad.wide.u32 %i, %block, %width, %i;
  mul.wide.u32 %step, %blocks, %width;
next_point:
  setp.ge.u64 %done, %i, %points;
  @%done bra end;
  mad.lo.s64 %at, %i, 4, %array;
  ld.global.f32 %x, [%at];
  mov.u32 %left, %rounds;
next_round:
  setp.eq.u32 %done, %left, 0;
  @%done bra store;
  fma.rn.f32 %x, %x, %x, %x;
  sub.u32 %left, %left, 1;
  bra next_round;
store:
  st.global.f32 [%at], %x;
  add.s64 %i, %i, %step;
  bra next_point;
end:
  ret;
}
)";

constexpr const char* kernel_source = R"(
__kernel void perch_rates(__global uchar* buffer, long origin, long points, long rounds) {
  __global float* array = (__global float*)(buffer + origin);
  for (long i = get_global_id(0); i < points; i += get_global_size(0)) {
    float x = array[i];
    for (int left = rounds; left != 0; --left)
      x = mad(x, x, x);
    array[i] = x;
  }
}
)";

// A round stands for an operation and its loop, as the compiler counts them. ptxas unrolls the loop.
constexpr double operations_per_round = 3;
constexpr double long_enough_seconds = 1e-3;
constexpr std::int64_t moved_points = 1 << 20;
constexpr std::int64_t most_points = 1 << 24; // Well beyond most cards' caches.
constexpr std::int64_t most_rounds = 1 << 22;

struct Trial {
  std::int64_t points = 1;
  std::int64_t rounds = 0;
  std::int64_t launches = 1;
  std::int64_t sent = 1;
  std::int64_t written = 1;
};

RegionInfo probe_region(gpu::Api api) {
  RegionInfo region{
      .function = "measuring rates",
      .arrays =
          {{.name = "zeros", .element_size = 4, .alignment = 4, .sent_is_touched = true, .cleared = true}},
      .kernels = {{.name = "perch_rates", .dimensions = 1, .block = {256, 1, 1}, .parameters = 3}},
      .ptx = kernel_ptx,
      .opencl = {kernel_source}};
  if (api == gpu::Api::opencl)
    region.kernels.front().buffers = {{.parameter = 0, .array = 0}};
  return region;
}

/// Like any program that has been loaded, it lasts as long as the process.
struct Probe {
  Policy policy;
  Artifact artifact;
  abi::Region region{artifact, artifact.regions.front(), policy};
  Probe* next = nullptr; // So that a leak checker can see that they are still owned.
};

abi::Region& new_probe(const Policy& policy, gpu::Api api) {
  static constinit Probe* probes = nullptr;
  auto* const probe = new Probe{
      policy, {.regions = {probe_region(api)}, .gpu_arch = api == gpu::Api::opencl ? "opencl" : ""}};
  probe->policy.time_kernels = false;
  const auto lock = lock_state();
  probe->next = std::exchange(probes, probe);
  return probe->region;
}

/// After a failure, every time is zero.
class Timer {
public:
  explicit Timer(abi::Region& region) : region_(region), state_(gpu::prepare(region.program, true)) {}

  const Attempt<>& state() const { return state_; }

  /// The best of a few, since the first pays for memory, and any may have met one of the host's calls.
  double time(const Trial& trial) {
    double best = closed;
    for (int i = 0; i < 3 && state_; ++i) {
      const Clock::time_point start = Clock::now();
      state_ = run(trial);
      best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
    }
    return state_ ? best : 0;
  }

  /// What a trial's launches add. It is never taken to be less than the noise in the rest.
  double launch_time(const Trial& trial) {
    const double rest = time({.points = trial.points, .launches = 0});
    return std::max(time(trial) - rest, rest / 16);
  }

  /// Quadruples one of the trial's numbers until its launches take long enough to time.
  double grow(Trial& trial, std::int64_t Trial::* number, std::int64_t most) {
    for (;; trial.*number *= 4)
      if (const double seconds = launch_time(trial);
          seconds >= long_enough_seconds || trial.*number >= most || !state_)
        return seconds;
  }

private:
  Attempt<> run(const Trial& trial) {
    abi::Dimension dimension{sizeof(float),
                             {0, std::max({trial.points, trial.sent, trial.written})},
                             {0, trial.sent},
                             {0, trial.written}};
    abi::Array array{zeros_.data(), &dimension};
    Offload offload(region_, &array);
    Attempt<> done = offload.send();
    const std::int64_t extents[] = {trial.points, 1, 1};
    const std::uint64_t arguments[] = {array.device, static_cast<std::uint64_t>(trial.points),
                                       static_cast<std::uint64_t>(trial.rounds)};
    for (std::int64_t i = 0; i < trial.launches && done; ++i)
      done = offload.launch(0, extents, nullptr, arguments);
    return done.and_then([&] { return offload.receive(); }).map([&] { offload.commit(); });
  }

  abi::Region& region_;
  Attempt<> state_;
  std::vector<float> zeros_ = std::vector<float>(moved_points);
};

} // namespace

Attempt<GpuRates> measure_gpu(const Policy& policy, gpu::Api api) {
  abi::Region& region = new_probe(policy, api);
  Timer timer(region);
  const auto count = [](std::int64_t a, std::int64_t b) {
    return static_cast<double>(a) * static_cast<double>(b);
  };
  const double call = timer.time({});
  const auto transfer_rate = [&](const Trial& trial) {
    return rate_of(count(moved_points, sizeof(float)), std::max(timer.time(trial) - call, call));
  };
  GpuRates rates{.nanoseconds_per_call = rate_of(call, 1e-9),
                 .bytes_to_device_per_second = transfer_rate({.sent = moved_points}),
                 .bytes_to_host_per_second = transfer_rate({.written = moved_points})};

  constexpr std::int64_t many_launches = 32;
  rates.nanoseconds_per_launch =
      rate_of(timer.launch_time({.launches = many_launches}) / many_launches, 1e-9);

  Trial streaming{.points = 1 << 12, .launches = 4};
  double seconds = timer.grow(streaming, &Trial::points, most_points);
  rates.device_bytes_per_second =
      rate_of(count(streaming.points, streaming.launches) * 2 * sizeof(float), seconds);

  const auto operation_rate = [&](std::int64_t threads) {
    Trial busy{.points = threads, .rounds = 16};
    seconds = timer.grow(busy, &Trial::rounds, most_rounds);
    return rate_of(count(busy.points, busy.rounds) * operations_per_round, seconds);
  };
  rates.thread_operations_per_second = operation_rate(1);
  rates.operations_per_second = operation_rate(std::int64_t{2048} * region.program.device.multiprocessors);
  return timer.state().map([&] { return rates; });
}

} // namespace perch
