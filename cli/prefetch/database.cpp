#include "cli/prefetch/database.h"

#include "support/files.h"

#include <nlohmann/json.hpp>

#include <optional>

namespace perch::cli {
namespace {

using nlohmann::json;

/// As a shell would, but nothing is expanded.
Result<std::vector<std::string>> split_words(std::string_view command) {
  std::vector<std::string> words;
  std::optional<std::string> word;
  char quote = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n' || c == '\r')) {
      if (word)
        words.push_back(*std::exchange(word, std::nullopt));
      continue;
    }
    if (!word)
      word.emplace();
    const bool escapes =
        c == '\\' && quote != '\'' && i + 1 < command.size() &&
        (quote == 0 || std::string_view("\"\\$`").find(command[i + 1]) != std::string_view::npos);
    if (escapes)
      word->push_back(command[++i]);
    else if (quote == 0 && (c == '"' || c == '\''))
      quote = c;
    else if (quote != 0 && c == quote)
      quote = 0;
    else
      word->push_back(c);
  }
  if (quote != 0)
    return failure("its command has an unclosed quote");
  if (word)
    words.push_back(std::move(*word));
  return words;
}

void drop_caching_launcher(std::vector<std::string>& words) {
  const std::string program = words[0].substr(words[0].rfind('/') + 1);
  if (words.size() > 1 && (program == "ccache" || program == "sccache"))
    words.erase(words.begin());
}

std::string resolve(const std::string& folder, const std::string& path) {
  return path.starts_with('/') ? path : folder + "/" + path;
}

Result<CompileCommand> read_entry(const json& entry, const std::string& folder) {
  const auto has = [&](const char* name) { return entry.contains(name) && entry[name].is_string(); };
  if (!has("directory") || !has("file"))
    return failure("it needs a directory and a file");
  CompileCommand command{resolve(folder, entry["directory"].get<std::string>())};
  command.file = resolve(command.directory, entry["file"].get<std::string>());

  Result<std::vector<std::string>> words = failure("it needs a command, or a list of arguments");
  if (const json list = entry.value("arguments", json()); list.is_array()) {
    if (std::all_of(list.begin(), list.end(), [](const json& word) { return word.is_string(); }))
      words = list.get<std::vector<std::string>>();
  } else if (has("command")) {
    words = split_words(entry["command"].get<std::string>());
  }
  if (!words || words->empty())
    return failure(words ? "its command is empty" : words.error());
  command.words = std::move(*words);
  drop_caching_launcher(command.words);
  return command;
}

} // namespace

Result<std::vector<Result<CompileCommand>>> read_compile_commands(const std::string& path) {
  const Result<std::string> text = read_file(path);
  if (!text)
    return failure(text.error());
  // Copying a value recurses, and nothing in a database lies deeper than an argument.
  const auto is_shallow = [](int depth, json::parse_event_t, json&) { return depth <= 3; };
  json entries;
  try {
    entries = json::parse(*text, is_shallow);
  } catch (const json::exception& error) {
    const std::string cause = error.what();
    return failure(path + " is not JSON: " + cause.substr(cause.find("] ") + 2, 200));
  }
  if (!entries.is_array())
    return failure(path + " is not a compilation database: it must hold a list of commands");

  std::vector<Result<CompileCommand>> commands;
  const std::string folder = parent_path(absolute_path(path));
  for (const json& entry : entries)
    commands.push_back(read_entry(entry, folder).map_error([&](const std::string& cause) {
      return path + ": entry " + std::to_string(commands.size() + 1) + ": " + cause;
    }));
  return commands;
}

} // namespace perch::cli
