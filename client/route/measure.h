// Measures this machine's rates, once for each cache directory, on a thread that no call waits for.
#pragma once

#include "client/device/selection.h"
#include "client/route/model.h"
#include "client/runtime/fallback.h"

namespace perch {

struct Policy;

/// For a run that has just ended, and that the model chose. A long one sets off the measuring of the CPU, and
/// one on the GPU that of the card, whose driver is then running already. Cheap once that has been done.
void measure_after(const abi::Region& region, Route route, double seconds);

/// A few milliseconds of one core.
CpuRates measure_cpu();

/// Some tens of milliseconds of a card whose driver has started.
Attempt<GpuRates> measure_gpu(const Policy& policy, gpu::Api api);

/// A rate for the model, which divides by it.
std::uint64_t rate_of(double amount, double seconds);

} // namespace perch
