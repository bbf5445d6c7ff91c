#include "cache/key.h"
#include "cache/schema.h"
#include "cli/bench/baseline.h"
#include "cli/bench/built_in.h"
#include "cli/bench/options.h"
#include "cli/bench/peers.h"
#include "cli/format.h"
#include "cli/tune/waiting.h"
#include "proto/choice_flags.h"
#include "support/cache_directory.h"
#include "support/environment.h"

#include <algorithm>
#include <charconv>

namespace perch::cli {
namespace {

constexpr int most_repetitions = 10'000;
constexpr int repetitions_per_compile = 16;

struct Subject {
  std::string name;
  std::string bytes;
};

/// "0.9" or "90%". Nothing is a rate of zero.
Result<double> parse_rate(const std::string& text) {
  double rate = 0;
  const char* const end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  const auto [stop, error] = std::from_chars(text.data(), end, rate);
  rate /= text.ends_with('%') ? 100 : 1;
  if (!text.empty() && (error != std::errc() || stop != end || !(rate >= 0 && rate <= 1)))
    return failure("--min-hit-rate must be from 0 to 1, or from 0% to 100%, not '" + text + "'");
  return rate;
}

Result<std::vector<Subject>> read_subjects(const std::vector<std::string>& paths) {
  if (paths.empty())
    return std::vector<Subject>{{"built-in", built_in_module()}};
  std::vector<Subject> subjects;
  for (const std::string& path : paths) {
    if (std::ranges::find(subjects, path, &Subject::name) != subjects.end())
      continue;
    Result<std::string> bytes = path == "-" ? read_standard_input() : read_file(path);
    if (!bytes)
      return failure(bytes.error());
    subjects.push_back({path, std::move(*bytes)});
  }
  return subjects;
}

/// Asks as a client would, but counts no hit there.
void look_in_users_cache(const std::vector<Subject>& subjects, const CompileOptions& options,
                         BenchResults& results) {
  results.cache_directory = default_cache_directory();
  Rate& rate = results.restored.emplace(Rate{0, subjects.size()});
  for (const Subject& subject : subjects) {
    const auto found =
        read_database<std::optional<Row>>(results.cache_directory, [&](sql::Database& database) {
          return find_row(database, compute_key(subject.bytes, options));
        });
    if (!found)
      return results.notes.push_back(found.error());
    const std::optional<Row>& row = *found;
    if (!row)
      results.notes.push_back(subject.name + " is not in the cache for this CPU and these options");
    else if (!row->intact)
      results.notes.push_back(subject.name + " is in the cache, but corrupt");
    else if (!tools_are_unchanged(row->provenance) || missing_tool_has_appeared(row->provenance))
      results.notes.push_back(subject.name +
                              " is in the cache, but Perch or one of its tools has changed since");
    else
      ++rate.hits;
  }
}

/// Takes the samples of one module. The kinds take turns, so that a busy spell falls on all alike.
class Measurement {
public:
  Measurement(const Lab& lab, const Subject& subject) : lab_(lab), subject_(subject) {}

  Result<> take(int repetitions) {
    Result<> done = write_file(file_, subject_.bytes);
    for (int i = 0; done && i < repetitions; i += repetitions_per_compile)
      done = compile();
    const Result<Command> ccache = done ? fill_ccache(lab_, subject_.bytes.size()) : Command();
    for (int i = 0; done && i < repetitions; ++i) {
      done = probe(Kind::sqlite, 2).and_then([&] { return probe(Kind::daemon, 1); });
      add_peer(Kind::ccache, [&] {
        return ccache.and_then([&](const Command& command) { return time_ccache(lab_, command); });
      });
    }
    return done.map_error([&](const std::string& cause) { return subject_.name + ": " + cause; });
  }

  void add_to(BenchResults& results) const {
    for (const auto& [kind, samples] : samples_)
      if (!left_out_.contains(kind))
        results.series.push_back({kind, subject_.name, samples});
    for (const auto& [kind, why] : left_out_)
      if (const std::string note = (kind == Kind::polly ? "Polly" : "ccache") + (" is left out: " + why);
          std::ranges::find(results.notes, note) == results.notes.end())
        results.notes.push_back(note);
  }

private:
  Result<> compile() {
    return lab_.clear().and_then([&] { return probe(Kind::cold, 1); }).map([&] {
      add_peer(Kind::polly, [&] { return time_polly(lab_, file_); });
    });
  }

  Result<> probe(Kind kind, int instances) {
    return lab_.probe(kind, file_, instances).map([&](const std::vector<Sample>& taken) {
      for (const Sample& sample : taken)
        samples_[std::exchange(kind, Kind::memo)].push_back(sample);
    });
  }

  void add_peer(Kind kind, const auto& time) {
    if (left_out_.contains(kind))
      return;
    if (const Result<Sample> sample = time())
      samples_[kind].push_back(*sample);
    else
      left_out_[kind] = sample.error();
  }

  const Lab& lab_;
  const Subject& subject_;
  const std::string file_ = lab_.path("module");
  std::map<Kind, std::vector<Sample>> samples_;
  std::map<Kind, std::string> left_out_;
};

Result<> measure(const std::vector<Subject>& subjects, int repetitions, BenchResults& results) {
  catch_interruptions();
  Result<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return failure(folder.error());
  const Lab lab(std::move(*folder));
  for (const Subject& subject : subjects) {
    Measurement measurement(lab, subject);
    Result<> taken = measurement.take(repetitions);
    if (interruption() != 0)
      return failure("interrupted");
    if (!taken)
      return taken;
    measurement.add_to(results);
  }
  return {};
}

Result<> check_hit_rates(const BenchResults& results, double least) {
  if (results.hit_rate().share() < least)
    return failure("the hit rate in this run is below --min-hit-rate: " + results.hit_rate().text());
  if (results.restored && results.restored->share() < least)
    return failure("the hit rate of " + results.cache_directory + " is below --min-hit-rate: it serves " +
                   results.restored->text() + " of the modules; restore it, or fill it with perch prefetch");
  return {};
}

} // namespace

Result<> BenchOptions::check() const {
  if (repetitions < 1 || repetitions > most_repetitions)
    return failure("--repetitions must be from 1 to " + std::to_string(most_repetitions));
  if (!(tolerance >= 1 && tolerance <= 1e6))
    return failure("--tolerance must be from 1 to 1000000");
  return parse_rate(least_hit_rate).map([](double) {});
}

Result<> bench_cache(const BenchOptions& options) {
  CompileOptions compile = compile_options_from_environment();
  if (Result<> usable = check_compile_variables().and_then([&] { return ChoiceOptions().apply(compile); });
      !usable)
    return usable;
  const Result<Baseline> baseline = options.baseline.empty() ? Baseline() : read_baseline(options.baseline);
  if (!baseline)
    return failure(baseline.error());
  const Result<std::vector<Subject>> subjects = read_subjects(options.modules);
  if (!subjects)
    return failure(subjects.error());

  BenchResults results;
  if (!options.modules.empty())
    look_in_users_cache(*subjects, compile, results);
  if (Result<> measured = measure(*subjects, options.repetitions, results); !measured)
    return measured;
  if (options.as_json)
    print(results_json(results));
  else
    print_results(results);
  return (options.output.empty() ? Result<>() : write_file(options.output, results_json(results)))
      .and_then([&] { return check_hit_rates(results, *parse_rate(options.least_hit_rate)); })
      .and_then(
          [&] { return baseline->empty() ? Result<>() : compare(results, *baseline, options.tolerance); });
}

Result<> bench_module() {
  print(built_in_module());
  return {};
}

} // namespace perch::cli
