#include "cli/bench/baseline.h"

#include "support/files.h"

#include <nlohmann/json.hpp>
#include <sys/utsname.h>
#include <unistd.h>

#include <ctime>

namespace perch::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t largest_baseline = 16 << 20;

Json context_of(const BenchResults& results) {
  utsname host{};
  uname(&host);
  const std::time_t now = std::time(nullptr);
  char date[32];
  std::strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S+00:00", std::gmtime(&now));
  const Rate rate = results.hit_rate();
  Json context{{"date", date},
               {"host_name", host.nodename},
               {"executable", "perch bench cache"},
               {"num_cpus", sysconf(_SC_NPROCESSORS_ONLN)},
               {"perch_version", PERCH_VERSION},
               {"hits", rate.hits},
               {"lookups", rate.lookups},
               {"hit_rate", rate.share()},
               {"notes", results.notes}};
  if (const std::optional<Rate>& restored = results.restored)
    context.update({{"restored_hits", restored->hits},
                    {"restored_lookups", restored->lookups},
                    {"restored_hit_rate", restored->share()}});
  return context;
}

Json entry_for(const BenchResults& results, const Series& series, std::size_t index) {
  Json entry{{"name", series.name()},
             {"family_index", index},
             {"per_family_instance_index", 0},
             {"run_name", series.name()},
             {"run_type", "iteration"},
             {"repetitions", 1},
             {"repetition_index", 0},
             {"threads", 1},
             {"iterations", series.samples.size()},
             {"real_time", series.percentile(50)},
             {"cpu_time", series.percentile(50, &Sample::cpu_nanoseconds)},
             {"time_unit", "ns"}};
  for (const int percent : {10, 50, 90, 99})
    entry["p" + std::to_string(percent)] = series.percentile(percent);
  if (series.is_lookup())
    entry.update({{"hits", series.hits()}, {"hit_rate", Rate{series.hits(), series.samples.size()}.share()}});
  if (const std::optional<double> ratio = results.ratio(series))
    entry["ratio_to_peer"] = *ratio;
  return entry;
}

/// As it is in a file, where bytes that are not UTF-8 have been replaced.
std::string written_name(const Series& series) {
  return Json::parse(Json(series.name()).dump(-1, ' ', false, Json::error_handler_t::replace));
}

/// What both runs can set `own` beside: its peer, or for a hit with none, the cold compile.
const Series* yardstick(const BenchResults& results, const Baseline& baseline, const Series& own) {
  for (const Kind kind : {*peer_of(own.kind), Kind::cold})
    if (const Series* const other = results.find(kind, own.module);
        other && other != &own && baseline.contains(written_name(*other)))
      return other;
  return nullptr;
}

} // namespace

std::string results_json(const BenchResults& results) {
  Json entries = Json::array();
  for (const Series& series : results.series)
    entries.push_back(entry_for(results, series, entries.size()));
  return Json{{"context", context_of(results)}, {"benchmarks", entries}}.dump(
             2, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

Result<Baseline> read_baseline(const std::string& path) {
  const Result<std::string> text = read_file(path, largest_baseline);
  if (!text)
    return failure(text.error());
  const auto refuse = [&](const std::string& why) {
    return failure(path + " is not the JSON of perch bench cache: " + why);
  };
  Baseline baseline;
  try {
    const Json file = Json::parse(*text);
    for (const Json& entry : file.at("benchmarks")) {
      const std::string name = entry.at("name");
      const double median = entry.at("real_time");
      const double spread = entry.value("p10", median) / entry.value("p50", median);
      if (!(median > 0 && spread > 0))
        return refuse("the time of " + name + " is not positive");
      baseline[name] = {median, median * std::min(spread, 1.0), entry.value("hit_rate", 0.0)};
    }
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return refuse(std::string(what.substr(what.find("] ") + 2, 200)));
  }
  if (baseline.empty())
    return refuse("it has no benchmarks");
  return baseline;
}

// Noise only adds time. So a quick run is set over the yardstick's median now, and a median over the
// yardstick's quick run then: noise in either file makes a regression harder to show, and cannot fake one.
Result<> compare(const BenchResults& results, const Baseline& baseline, double tolerance) {
  std::string regressions;
  bool compared = false;
  for (const Series& own : results.series) {
    const auto earlier = baseline.find(written_name(own));
    if (earlier == baseline.end() || !peer_of(own.kind))
      continue;
    const auto note = [&](const std::string& what) { regressions += "; " + own.name() + " " + what; };
    if (const Rate rate{own.hits(), own.samples.size()};
        own.is_lookup() && rate.share() < earlier->second.hit_rate)
      note("hit only " + rate.text());
    const Series* const other = yardstick(results, baseline, own);
    if (!other)
      continue;
    compared = true;
    const double now = own.percentile(10) / other->percentile(50);
    const double then = earlier->second.median / baseline.at(written_name(*other)).quick;
    if (now > tolerance * then)
      note("takes " + figure_text(now) + " times as long as " + other->name() + ", up from " +
           figure_text(then));
  }
  if (!regressions.empty())
    return failure("worse than the baseline: " + regressions.substr(2));
  if (!compared)
    return failure("the baseline has none of these modules; name them as they were named for it");
  return {};
}

} // namespace perch::cli
