#include "cli/bench/results.h"

#include "cli/format.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace perch::cli {
namespace {

constexpr std::array kind_titles{"cold compile", "Polly in the process",
                                 "hit: memo",    "hit: SQLite, fresh process",
                                 "hit: daemon",  "hit: ccache"};

std::string time_text(double nanoseconds) {
  if (nanoseconds < 1e6)
    return figure_text(nanoseconds / 1e3) + " us";
  return nanoseconds < 1e9 ? figure_text(nanoseconds / 1e6) + " ms" : figure_text(nanoseconds / 1e9) + " s";
}

std::vector<std::string> row_for(const BenchResults& results, const Series& series) {
  std::vector<std::string> row{series.module, kind_titles[static_cast<std::size_t>(series.kind)],
                               std::to_string(series.samples.size()),
                               series.is_lookup() ? std::to_string(series.hits()) : "-"};
  for (const int percent : {50, 90, 99})
    row.push_back(time_text(series.percentile(percent)));
  if (const std::optional<double> ratio = results.ratio(series))
    row.push_back(figure_text(*ratio) + " x " + (series.is_lookup() ? "ccache" : "Polly"));
  return row;
}

} // namespace

std::optional<Kind> peer_of(Kind kind) {
  if (kind == Kind::polly || kind == Kind::ccache)
    return std::nullopt;
  return kind == Kind::cold ? Kind::polly : Kind::ccache;
}

std::string Series::name() const {
  return kind_names[static_cast<std::size_t>(kind)] + ("/" + module);
}

std::size_t Series::hits() const {
  return std::ranges::count(samples, true, &Sample::hit);
}

double Series::percentile(int percent, double Sample::* time) const {
  std::vector<Sample> sorted = samples;
  std::ranges::sort(sorted, {}, time);
  return sorted[(percent * sorted.size() + 99) / 100 - 1].*time;
}

std::string Rate::text() const {
  return std::to_string(hits) + " of " + std::to_string(lookups) + " (" +
         std::to_string(100 * hits / lookups) + "%)";
}

const Series* BenchResults::find(Kind kind, const std::string& module) const {
  const auto found = std::ranges::find_if(
      series, [&](const Series& one) { return one.kind == kind && one.module == module; });
  return found == series.end() ? nullptr : &*found;
}

Rate BenchResults::hit_rate() const {
  Rate rate;
  for (const Series& one : series)
    if (one.is_lookup() && peer_of(one.kind))
      rate = {rate.hits + one.hits(), rate.lookups + one.samples.size()};
  return rate;
}

std::optional<double> BenchResults::ratio(const Series& own) const {
  const std::optional<Kind> kind = peer_of(own.kind);
  const Series* const peer = kind ? find(*kind, own.module) : nullptr;
  return peer ? std::optional(own.percentile(50) / peer->percentile(50)) : std::nullopt;
}

void print_results(const BenchResults& results) {
  std::vector<std::vector<std::string>> rows{
      {"MODULE", "WHAT", "RUNS", "HITS", "P50", "P90", "P99", "P50 TO PEER"}};
  for (const Series& series : results.series)
    rows.push_back(row_for(results, series));
  print_table(rows);
  print("\nhit rate in this run: " + results.hit_rate().text() + "\n");
  if (results.restored)
    print("hit rate of " + one_line(results.cache_directory) + ": " + results.restored->text() + "\n");
  for (const std::string& note : results.notes)
    print("note: " + one_line(note) + "\n");
}

std::string figure_text(double value) {
  char text[64];
  const int whole_digits = value > 0 ? static_cast<int>(std::floor(std::log10(value))) + 1 : 1;
  std::snprintf(text, sizeof text, "%.*f", std::clamp(3 - whole_digits, 0, 9), value);
  return text;
}

} // namespace perch::cli
