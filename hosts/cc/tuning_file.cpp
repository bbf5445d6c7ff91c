#include "hosts/cc/tuning_file.h"

#include "proto/choice_text.h"
#include "support/files.h"

#include <nlohmann/json.hpp>

namespace perch::cc {
namespace {

constexpr std::size_t largest_tuning_file = 4 << 20;

Result<Tuning> read_row(const nlohmann::json& row) {
  const auto route = row.at("route").get<std::string>();
  if (route != "cuda" && route != "opencl" && route != "cpu")
    return failure("a tuning's route must be cuda, opencl or cpu");
  Tuning tuning{.nest = row.at("nest"),
                .route = route == "cpu" ? TunedRoute::cpu : TunedRoute::gpu,
                .device = row.at("device"),
                .size_class = row.at("size_class"),
                .parameters = row.value("parameters", ""),
                .choices = row.at("choices")};
  return check_tuning(tuning)
      .and_then([&] { return parse_choices(tuning.choices); })
      .map([&](const Choices&) { return tuning; });
}

Result<TuningChange> read_rows(const std::string& text) try {
  const nlohmann::json rows = nlohmann::json::parse(text);
  if (!rows.is_array())
    return failure("it is not a list");
  TuningChange change;
  for (const nlohmann::json& row : rows) {
    Result<Tuning> tuning = read_row(row);
    if (!tuning)
      return failure(tuning.error());
    if (row.value("standing", "won") == name_of(Standing::won))
      change.store.push_back(std::move(*tuning));
  }
  return change;
} catch (const nlohmann::json::exception& error) {
  const std::string_view message = error.what();
  return failure(std::string(message.substr(message.find("] ") + 2, 200)));
}

} // namespace

Result<TuningChange> read_tuning_file(const std::string& path) {
  return read_file(path, largest_tuning_file).and_then([&](const std::string& text) {
    return read_rows(text).map_error([&](const std::string& cause) {
      return path + " is not what perch tune --list --json writes: " + cause;
    });
  });
}

} // namespace perch::cc
