// Results in Google Benchmark's format, and the comparison with an earlier file of them.
#pragma once

#include "cli/bench/results.h"

#include <map>

namespace perch::cli {

std::string results_json(const BenchResults& results);

struct Earlier {
  double median = 0;
  double quick = 0; // The tenth percentile.
  double hit_rate = 0;
};

/// By a series' name.
using Baseline = std::map<std::string, Earlier>;

Result<Baseline> read_baseline(const std::string& path);

/// Names each regression. Fails too if the two have nothing in common.
Result<> compare(const BenchResults& results, const Baseline& baseline, double tolerance);

} // namespace perch::cli
