// How long a call would take on each route, from its counts and the machine's rates. It needs no driver and
// allocates nothing.
#pragma once

#include "proto/abi.h"

#include <array>
#include <limits>
#include <span>

namespace perch {

enum class Route : std::uint8_t { original, serial, threaded, gpu };
inline constexpr std::array all_routes{Route::original, Route::serial, Route::threaded, Route::gpu};

/// Reports use these, so they may not change. The GPU route has the name of its API.
inline constexpr std::array route_names{"original", "serial", "threaded"};

template <typename T>
struct ByRoute : std::array<T, all_routes.size()> {
  T& operator[](Route route) { return this->data()[static_cast<std::size_t>(route)]; }
  const T& operator[](Route route) const { return this->data()[static_cast<std::size_t>(route)]; }
};

/// Seconds. A route that the call cannot take is `closed`.
using Times = ByRoute<double>;
inline constexpr double closed = std::numeric_limits<double>::infinity();

// The defaults are round estimates, for a desktop and a mid-range card on PCIe.

/// For one core, running code as an ordinary compiler makes it.
struct CpuRates {
  std::uint64_t operations_per_second = 6'000'000'000;
  std::uint64_t bytes_per_second = 10'000'000'000;
  bool operator==(const CpuRates&) const = default;
};

struct GpuRates {
  std::uint64_t nanoseconds_per_call = 100'000;
  std::uint64_t nanoseconds_per_launch = 5'000;
  std::uint64_t bytes_to_device_per_second = 4'000'000'000; // Through the staging buffer, then over the bus.
  std::uint64_t bytes_to_host_per_second = 4'000'000'000;
  std::uint64_t device_bytes_per_second = 300'000'000'000;
  std::uint64_t operations_per_second = 1'000'000'000'000;
  std::uint64_t thread_operations_per_second = 100'000'000; // One thread waits out every latency.
  bool operator==(const GpuRates&) const = default;
};

struct Rates {
  CpuRates cpu;
  GpuRates gpu;
};

/// What one call has to do.
struct Demand {
  double operations = 0; // This and the next two as in abi::Offer.
  double threaded = 0;
  double forks = 0;
  double bytes_touched = 0; // Of the caller's memory.
  double bytes_held = 0;    // On the device.
  double bytes_to_device = 0;
  double bytes_to_host = 0;
  double bytes_to_cpu = 0; // What the device must give back before any code runs on the CPU.
  std::span<const abi::Work> kernels;
  std::uint32_t speed_percent = 100; // As in CpuInfo.
  double bytes_shadowed = 0;         // What is copied for the CPU code's sake.
};

/// Seconds, which add up.
struct GpuTime {
  double call = 0;
  double transfers = 0;
  double launches = 0;
  double kernels = 0;
  double total() const { return call + transfers + launches + kernels; }
};

/// The GPU must promise this much before it is first tried: starting it costs memory and time that are not
/// counted.
inline constexpr double required_gpu_gain = 1.25;

/// For a route other than the GPU. Only the threaded one looks at `threads`.
double predict_cpu(const Demand& demand, const Rates& rates, Route route, std::uint32_t threads = 1);
GpuTime predict_gpu(const Demand& demand, const Rates& rates);

/// Whether the original would end before a call on the GPU was set up, or before threads were awake.
bool is_too_small_for_gpu(const Demand& demand, const Rates& rates);
bool is_too_small_for_threads(const Demand& demand, const Rates& rates);

} // namespace perch
