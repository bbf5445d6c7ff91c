// `perch tune`. tune.cpp finds what is worth tuning, nest.cpp tunes one nest, and summary.cpp reports.
#pragma once

#include "cli/tune/progress.h"
#include "cli/tune/workshop.h"

namespace perch::cli {

struct TuneRequest {
  std::vector<std::string> program; // The module and its arguments.
  std::vector<std::string> flags;   // For `perch run`.
  std::string device;               // "auto", "cuda", "opencl" or "cpu". Empty leaves it to PERCH_DEVICE.
  std::string gpu_arch;             // Likewise.
  double budget = 300;              // Seconds.
  unsigned most_variants = 100;     // For each nest and size class.
  bool check_fastest = false;       // Only the fastest variant is compared with the original.
  bool as_json = false;
};

/// What became of one variant.
struct Tried {
  enum class Status { timed, same_code, impossible, differs, failed };
  std::string choices;
  Status status = Status::failed;
  std::string detail; // Why it differs or failed.
  double seconds = 0; // For one call.
  bool checked = false;
};

/// What became of one nest and size class on one route.
struct Tuned {
  enum class Outcome { stored, default_kept, unfinished, failed };
  Tuning tuning; // With the fastest choices, and their times if it came to a contest.
  SourceLocation location;
  Outcome outcome = Outcome::unfinished;
  std::string detail; // Why it failed.
  std::vector<Tried> variants;
};

struct Summary {
  std::vector<Tuned> nests;
  std::vector<std::string> notes; // What was left out, and why.
};

/// The nests share it.
struct Session {
  const TuneRequest& request;
  Workshop& workshop;
  Progress& progress;
  DaemonAddress daemon; // The user's.
};

/// Searches, holds the contest and stores a winner. It plans to end by `share`, and does by the budget's end.
/// `run_time` is that of the whole program.
Tuned tune_nest(const Session& session, const Timing& target, Seconds run_time, Time share);

const char* name_of(Tried::Status status);

/// "gemm (gemm.c:14)"
std::string title_of(const Tuning& tuning, const SourceLocation& location);
void print_summary(const Summary& summary, bool as_json);

Result<> tune(TuneRequest request);
Result<> tune_list(bool as_json);

/// `nest` is the first digits of a hash, or "all".
Result<> tune_forget(const std::string& nest);

} // namespace perch::cli
