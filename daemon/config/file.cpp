#include "daemon/config/file.h"

#include "support/environment.h"
#include "support/files.h"
#include "support/guarded_file.h"
#include "support/text.h"

#include <fmt/format.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace perch::config {
namespace {

using Kind = Setting::Kind;

constexpr std::size_t largest_config = 1 << 20;
constexpr std::size_t longest_line = 4096; // The parser recurses on each dot of a key, without a limit.

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != to[i - 1])}));
  }
  return row.back();
}

std::string describe_unknown(std::string_view key, const toml::node& value,
                             std::span<const Setting> settings) {
  if (value.is_table())
    return fmt::format("unknown table '{}'; every key goes at the top of the file", key);
  const auto distance = [&](const Setting& setting) { return edit_distance(key, setting.name); };
  const Setting& nearest = *std::ranges::min_element(settings, {}, distance);
  return fmt::format("unknown key '{}'; {}", key,
                     distance(nearest) <= 3 ? "did you mean '" + nearest.name + "'?" : "see perchd --help");
}

/// In the form that a flag would give it.
Result<std::string> as_text(const toml::node& value, Kind kind) {
  if (kind == Kind::toggle)
    return value.is_boolean() ? Result<std::string>(**value.as_boolean() ? "true" : "false")
                              : failure("true or false, without quotes");
  if (value.is_number() && (kind == Kind::number || kind == Kind::size))
    return value.is_integer() ? std::to_string(**value.as_integer())
                              : fmt::to_string(**value.as_floating_point());
  if (kind == Kind::number)
    return failure("a number, without quotes");
  if (!value.is_string())
    return failure(kind == Kind::list ? "a list of strings" : "a string, in quotes");
  if (value.as_string()->get().find('\0') != std::string::npos)
    return failure("free of null characters");
  return value.as_string()->get();
}

Result<> assign(const Setting& setting, const toml::node& value, const std::string& folder) {
  std::vector<const toml::node*> items;
  if (setting.kind == Kind::list && value.is_array())
    for (const toml::node& item : *value.as_array())
      items.push_back(&item);
  else
    items.push_back(&value);

  std::vector<std::string> values;
  for (const toml::node* item : items) {
    Result<std::string> text = as_text(*item, setting.kind);
    if (!text)
      return failure(text.error());
    if (setting.kind == Kind::path && !text->empty() && !text->starts_with('/') && *text != "none")
      *text = text->starts_with("~/") ? variable("HOME") + text->substr(1) : folder + "/" + *text;
    values.push_back(std::move(*text));
  }
  return setting.assign(values);
}

tl::unexpected<std::string> failure_at(const std::string& path, std::size_t line, std::string_view cause) {
  return failure(fmt::format("{}:{}: {}", path, line, cause));
}

Result<toml::table> parse(const std::string& path) {
  const Result<std::string> text = read_guarded_file(path, largest_config);
  if (!text)
    return failure(text.error());
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    return failure_at(path, 1, "the file is in UTF-16; save it as UTF-8");
  for (std::size_t line = 0; const std::string_view each : split_lines(*text))
    if (++line, each.size() > longest_line)
      return failure_at(path, line,
                        fmt::format("the line is longer than the limit of {} bytes", longest_line));
  try {
    return toml::parse(*text);
  } catch (const toml::parse_error& error) {
    return failure_at(path, error.source().begin.line, error.description());
  }
}

} // namespace

std::string default_file() {
  const std::string folder = variable("XDG_CONFIG_HOME", variable("HOME") + "/.config");
  const std::string path = folder + "/perch/perchd.toml";
  // Under sudo these variables may be another user's, who must not choose the programs that this one runs.
  const auto is_ours = [](const std::string& part) {
    struct stat file{};
    return stat(part.c_str(), &file) == 0 && (file.st_uid == geteuid() || file.st_uid == 0);
  };
  const std::string parts[] = {variable("XDG_CONFIG_HOME", variable("HOME", "/")), folder, folder + "/perch",
                               path};
  return folder.starts_with('/') && std::ranges::all_of(parts, is_ours) ? path : "";
}

Result<> apply_file(const std::string& path, std::span<const Setting> settings) {
  const Result<toml::table> table = parse(path);
  if (!table)
    return failure(table.error());
  std::vector<const toml::key*> keys;
  for (const auto& [key, value] : *table)
    keys.push_back(&key);
  const auto line_of = [](const toml::key* key) { return key->source().begin.line; };
  std::ranges::sort(keys, {}, line_of);

  for (const toml::key* key : keys) {
    const toml::node& value = *table->get(key->str());
    const auto setting = std::ranges::find(settings, key->str(), &Setting::name);
    if (setting == settings.end())
      return failure_at(path, line_of(key), describe_unknown(key->str(), value, settings));
    if (const Result<> assigned = assign(*setting, value, parent_path(absolute_path(path))); !assigned)
      return failure_at(path, line_of(key), setting->name + " must be " + assigned.error());
  }
  return {};
}

} // namespace perch::config
