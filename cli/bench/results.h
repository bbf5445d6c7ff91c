// What `perch bench cache` found.
#pragma once

#include "support/result.h"

#include <array>
#include <optional>
#include <vector>

namespace perch::cli {

enum class Kind { cold, polly, memo, sqlite, daemon, ccache };
inline constexpr std::array kind_names{"cold", "polly", "memo", "sqlite", "daemon", "ccache"};

/// What Perch's `kind` is set beside. No value for a peer itself.
std::optional<Kind> peer_of(Kind kind);

struct Sample {
  double nanoseconds = 0;
  double cpu_nanoseconds = 0;
  bool hit = false; // It came from where its kind says.
};

/// One kind of one module, with at least one sample.
struct Series {
  Kind kind;
  std::string module;
  std::vector<Sample> samples;

  std::string name() const;
  bool is_lookup() const { return kind != Kind::cold && kind != Kind::polly; }
  std::size_t hits() const;

  /// In nanoseconds, by nearest rank.
  double percentile(int percent, double Sample::* time = &Sample::nanoseconds) const;
};

struct Rate {
  std::size_t hits = 0;
  std::size_t lookups = 0;

  double share() const { return static_cast<double>(hits) / static_cast<double>(lookups); }
  std::string text() const; // "3 of 4 (75%)"
};

struct BenchResults {
  std::vector<Series> series;
  std::vector<std::string> notes;
  std::string cache_directory;  // The user's.
  std::optional<Rate> restored; // How many of the given modules it serves.

  const Series* find(Kind kind, const std::string& module) const;

  /// Of Perch's lookups in this run.
  Rate hit_rate() const;

  /// The median over the peer's, if that was measured.
  std::optional<double> ratio(const Series& own) const;
};

void print_results(const BenchResults& results);

/// "12.3 ms", "0.0412": three digits, and no exponent.
std::string figure_text(double value);

} // namespace perch::cli
