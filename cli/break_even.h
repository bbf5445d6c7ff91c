// Where each region starts to gain from this machine's GPU, for `explain`.
#pragma once

#include "client/route/break_even.h"
#include "client/route/rates_file.h"

#include <nlohmann/json_fwd.hpp>

namespace perch::cli {

/// What a host with the same environment would route by.
struct Outlook {
  KnownRates known;
  std::uint32_t threads = 1;
};
Outlook find_outlook(const std::string& gpu_arch);

/// A line for each region that has kernels, and one on the rates.
std::string break_even_text(const Artifact& artifact, const Outlook& outlook);

/// Null for a region without kernels.
nlohmann::ordered_json break_even_json(const RegionInfo& region, const Outlook& outlook);
nlohmann::ordered_json rates_json(const Outlook& outlook);

} // namespace perch::cli
