// The command line of `perch bench`. It is a template, so that only main.cpp pays for CLI11.
#pragma once

#include "support/result.h"

#include <vector>

namespace perch::cli {

struct BenchOptions {
  std::vector<std::string> modules; // None means the built-in one.
  int repetitions = 50;
  bool as_json = false;
  std::string output;
  std::string baseline;
  double tolerance = 1.5;
  std::string least_hit_rate;

  void add_to(auto& command) {
    command.add_option("MODULES", modules, "LLVM bitcode or text (default: a built-in module of 30 KB)")
        ->type_name("");
    command.add_option("--repetitions", repetitions, "Times to take each kind of hit (default: 50)")
        ->type_name("N");
    command.add_flag("--json", as_json, "Write JSON in Google Benchmark's format, and no table");
    command.add_option("-o,--output", output, "Write that JSON to a file too")->type_name("FILE");
    command
        .add_option("--baseline", baseline, "Fail if a ratio to a peer is worse than in this earlier JSON")
        ->type_name("FILE");
    command.add_option("--tolerance", tolerance, "How many times worse it may be (default: 1.5)")
        ->type_name("FACTOR");
    command
        .add_option("--min-hit-rate", least_hit_rate,
                    "Fail if fewer lookups hit, or your cache holds fewer of MODULES; as in 0.9 or 90%")
        ->type_name("RATE");
  }

  /// Says if they make no sense.
  Result<> check() const;
};

Result<> bench_cache(const BenchOptions& options);

/// Prints the built-in module.
Result<> bench_module();

} // namespace perch::cli
