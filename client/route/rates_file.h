// Measured rates, kept across processes in the file `rates` of the cache directory.
#pragma once

#include "client/route/model.h"

#include <string>

namespace perch {

struct KnownRates {
  Rates rates; // Estimates, where nothing was measured.
  bool cpu_measured = false;
  std::string gpu_name; // Of the card that was measured, if one was.
};

/// A file that is missing, corrupt or not to be trusted gives the estimates, and so does a measurement over
/// 30 days old. A card's name cannot be had without starting its driver, so this gives the card that was last
/// measured on this host through `device_path`, which is from gpu::path_to_device.
KnownRates load_rates(const std::string& directory, const std::string& device_path);

/// Each keeps what the file says of other processors and cards. Nothing happens if it cannot be written.
void store_rates(const std::string& directory, const CpuRates& rates);
void store_rates(const std::string& directory, const std::string& device_path, const std::string& gpu_name,
                 const GpuRates& rates);

} // namespace perch
