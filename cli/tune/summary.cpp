// What a tuning found, and what the cache holds, for people and as JSON.
#include "cache/tunings.h"
#include "cli/format.h"
#include "cli/tune/tune.h"
#include "proto/route_name.h"
#include "support/cache_directory.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace perch::cli {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

constexpr std::array status_names{"timed", "same code", "impossible", "differs", "failed"};
constexpr std::array outcome_names{"stored", "default kept", "unfinished", "failed"};

void print_json(const Json& json) {
  print(json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

Json tuning_json(const Tuning& tuning) {
  return {{"nest", tuning.nest},
          {"function", tuning.function},
          {"route", route_name(tuning.route, tuning.device)},
          {"device", tuning.device},
          {"size_class", tuning.size_class},
          {"choices", tuning.choices},
          {"default_nanoseconds", tuning.default_nanoseconds},
          {"tuned_nanoseconds", tuning.tuned_nanoseconds}};
}

Json tuned_json(const Tuned& tuned) {
  Json json = tuning_json(tuned.tuning);
  json["file"] = tuned.location.file;
  json["line"] = tuned.location.line;
  json["outcome"] = outcome_names[static_cast<std::size_t>(tuned.outcome)];
  json["detail"] = tuned.detail;
  json["variants"] = Json::array();
  for (const Tried& tried : tuned.variants)
    json["variants"].push_back({{"choices", tried.choices},
                                {"status", name_of(tried.status)},
                                {"detail", tried.detail},
                                {"checked", tried.checked},
                                {"nanoseconds", static_cast<std::uint64_t>(tried.seconds * 1e9)}});
  return json;
}

std::string nanoseconds_text(std::uint64_t nanoseconds) {
  return nanoseconds == 0 ? "-" : time_text(static_cast<double>(nanoseconds) / 1e9);
}

Row tuned_row(const Tuned& tuned) {
  const Tuning& tuning = tuned.tuning;
  const bool screened = !tuned.variants.empty() && tuned.variants.front().status == Tried::Status::timed;
  std::string result = outcome_names[static_cast<std::size_t>(tuned.outcome)];
  if (tuned.outcome == Tuned::Outcome::stored)
    result += ": " + tuning.choices;
  else if (tuned.outcome == Tuned::Outcome::default_kept && tuning.tuned_nanoseconds > 0)
    result += ": no gain beyond noise";
  return {title_of(tuning, tuned.location),
          route_name(tuning.route, tuning.device),
          tuning.size_class,
          std::to_string(std::max<std::size_t>(tuned.variants.size(), 1) - 1),
          tuning.default_nanoseconds == 0 && screened ? time_text(tuned.variants.front().seconds)
                                                      : nanoseconds_text(tuning.default_nanoseconds),
          nanoseconds_text(tuning.tuned_nanoseconds),
          result};
}

} // namespace

const char* name_of(Tried::Status status) {
  return status_names[static_cast<std::size_t>(status)];
}

std::string title_of(const Tuning& tuning, const SourceLocation& location) {
  return region_title({.function = tuning.function, .location = location});
}

void print_summary(const Summary& summary, bool as_json) {
  if (as_json) {
    Json json{{"nests", Json::array()}, {"notes", summary.notes}};
    for (const Tuned& tuned : summary.nests)
      json["nests"].push_back(tuned_json(tuned));
    return print_json(json);
  }
  std::vector<Row> rows{{"NEST", "ROUTE", "SIZE", "VARIANTS", "DEFAULT", "TUNED", "RESULT"}};
  std::vector<std::string> notes;
  for (const Tuned& tuned : summary.nests) {
    rows.push_back(tuned_row(tuned));
    for (const Tried& tried : tuned.variants)
      if (!tried.choices.empty() && tried.status >= Tried::Status::differs)
        notes.push_back(rows.back().front() + ": dropped " + tried.choices + ": " + name_of(tried.status) +
                        ": " + tried.detail);
  }
  if (!summary.nests.empty())
    print_table(rows);
  if (interruption() == 0 &&
      std::ranges::count(summary.nests, Tuned::Outcome::unfinished, &Tuned::outcome) > 0)
    notes.emplace_back("the budget was too short to finish; raise --budget");
  notes.insert(notes.end(), summary.notes.begin(), summary.notes.end());
  for (const std::string& note : notes)
    print(one_line(note) + "\n");
}

Result<> tune_list(bool as_json) {
  const Result<std::vector<Tuning>> tunings = list_tunings(default_cache_directory(), "");
  if (!tunings)
    return failure(tunings.error());
  Json json = Json::array();
  std::vector<Row> rows{{"NEST", "FUNCTION", "DEVICE", "SIZE", "DEFAULT", "TUNED", "CHOICES"}};
  for (const Tuning& tuning : *tunings) {
    json.push_back(tuning_json(tuning));
    json.back().update({{"parameters", tuning.parameters},
                        {"standing", name_of(tuning.standing)},
                        {"created", tuning.created}});
    rows.push_back(
        {tuning.nest.substr(0, 12), function_text(tuning.function), tuning.device, tuning.size_class,
         nanoseconds_text(tuning.default_nanoseconds), nanoseconds_text(tuning.tuned_nanoseconds),
         tuning.is_specialisation() ? "specialised for " + tuning.parameters + ": " + name_of(tuning.standing)
                                    : tuning.choices});
  }
  if (as_json)
    print_json(json);
  else if (tunings->empty())
    print("the cache holds no tunings\n");
  else
    print_table(rows);
  return {};
}

Result<> tune_forget(const std::string& nest) {
  // Like `perch cache`, this acts on the cache directory, and never on a server's.
  DaemonAddress daemon = daemon_address_from_environment();
  daemon.server.clear();
  const bool all = nest == "all";
  const Result<std::vector<Tuning>> found = list_tunings(daemon.cache_directory, all ? "" : nest);
  if (!found)
    return failure(found.error());
  if (!all && (found->empty() || nest.empty()))
    return failure("no tuned nest starts with '" + nest + "'; see perch tune --list");
  if (!all && std::ranges::any_of(*found, [&](const Tuning& t) { return t.nest != found->front().nest; }))
    return failure("several nests start with '" + nest + "'; give more digits");
  if (!found->empty())
    if (const auto reply = send_tuning_change(daemon, {.forget = *found}).and_then(receive_tuning_reply);
        !reply)
      return failure(reply.error());
  print("forgot " + count_of(found->size(), "tuning") + "\n");
  return {};
}

} // namespace perch::cli
