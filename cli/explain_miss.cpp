#include "cache/miss.h"
#include "cli/commands.h"
#include "cli/format.h"
#include "support/cache_directory.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <ctime>

namespace perch::cli {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Miss::Kind;

const char* name_of(Kind kind) {
  switch (kind) {
  case Kind::hit:
    return "hit";
  case Kind::stale:
    return "stale";
  case Kind::corrupt:
    return "corrupt";
  case Kind::failed:
    return "failed";
  default:
    return "miss";
  }
}

std::string miss_json(const Miss& miss) {
  Json json{{"key", miss.key},    {"state", name_of(miss.kind)},
            {"nearest", nullptr}, {"differences", Json::array()},
            {"problem", nullptr}, {"failure", nullptr}};
  if (!miss.nearest.empty())
    json["nearest"] = {
        {"key", miss.nearest}, {"functions", miss.functions}, {"complete", !miss.partly_known}};
  for (const auto& [field, cached, requested] : miss.differences)
    json["differences"].push_back({{"field", field}, {"cached", cached}, {"requested", requested}});
  if (miss.kind == Kind::corrupt)
    json["problem"] = miss.problem;
  if (miss.kind == Kind::failed)
    json["failure"] = {
        {"reason", miss.failure.reason}, {"error", miss.failure.error}, {"until", miss.failure.until}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string headline(const Miss& miss) {
  const std::string entry = "the entry " + miss.key.substr(0, 12);
  switch (miss.kind) {
  case Kind::hit:
    return "the cache holds " + entry;
  case Kind::stale:
    return entry + " was made with other tools, and its next use compiles it again";
  case Kind::corrupt:
    return miss.problem + "; the next use compiles it again";
  case Kind::failed:
    return "its last compile is remembered for another " +
           duration_text(static_cast<double>(miss.failure.until - std::time(nullptr))) + ": " +
           miss.failure.error;
  default:
    if (miss.nearest.empty())
      return "the cache is empty";
    return "the nearest entry is " + miss.nearest.substr(0, 12) +
           (miss.functions.empty() ? "" : " (" + miss.functions + ")") +
           (miss.differences.empty() ? ""
                                     : ", which differs in " + count_of(miss.differences.size(), "field"));
  }
}

std::string miss_text(const Miss& miss) {
  std::string text = std::string(name_of(miss.kind)) + ": " + one_line(headline(miss)) + "\n";
  for (const auto& [field, cached, requested] : miss.differences)
    text += "  " +
            one_line(field + ": " + cached + (miss.kind == Kind::stale ? " then; " : " cached; ") +
                     requested + (miss.kind == Kind::stale ? " now" : " requested")) +
            "\n";
  if (miss.partly_known)
    text += "  An earlier release stored it, and kept no record of its module and options.\n";
  return text;
}

} // namespace

Result<> explain_miss(const ModuleRequest& request, bool as_json) {
  const Result<Miss> miss = read_request(request).and_then(
      [](const CompileRequest& whole) { return perch::explain_miss(default_cache_directory(), whole); });
  return miss.map([&](const Miss& found) { print(as_json ? miss_json(found) : miss_text(found)); });
}

} // namespace perch::cli
