#include "hosts/cc/prefetch.h"

#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

#include <algorithm>
#include <cstdio>

namespace perch::cc {
namespace {

// Options that only name or ask for files beside the object, with a value in the next word and without.
constexpr std::string_view side_files[] = {"-MF", "-MJ", "-MT", "-MQ", "--serialize-diagnostics"};
constexpr std::string_view side_prefixes[] = {"-M",
                                              "-Wp,-M",
                                              "-save-temps",
                                              "--save-temps",
                                              "-save-stats",
                                              "-ftime-trace",
                                              "-foptimization-record-file="};

/// The last -o wins, and the other files are named after it. flang reads modules from where it writes them.
std::vector<std::string> redirected(Family family, const std::vector<std::string>& command,
                                    const std::string& folder) {
  std::vector<std::string> words;
  auto word = command.begin();
  for (; word != command.end() && *word != "--"; ++word) {
    const auto has_prefix = [&](std::string_view prefix) { return word->starts_with(prefix); };
    if (std::ranges::count(side_files, *word) > 0 && word + 1 != command.end())
      ++word;
    else if (family == Family::flang && (has_prefix("-J") || has_prefix("-module-dir")))
      words.push_back("-I" + word->substr(has_prefix("-J") ? 2 : std::string_view("-module-dir").size()));
    else if (std::ranges::none_of(side_prefixes, has_prefix))
      words.push_back(*word);
  }
  words.insert(words.end(), {"-w", "-c", "-o", folder + "/output.o"});
  if (family == Family::flang)
    words.push_back("-J" + folder);
  else
    words.push_back("-MF" + folder + "/output.d"); // For an -MD in a response file.
  words.insert(words.end(), word, command.end());
  return words;
}

std::string cause_of(const Finished& finished) {
  const std::vector<std::string_view> lines = split_lines(finished.errors);
  const auto error = std::ranges::find_if(
      lines, [](std::string_view line) { return line.find("error: ") != std::string_view::npos; });
  if (error != lines.end())
    return std::string(*error);
  return lines.empty() ? "the compiler " + describe_ending(finished) : std::string(lines.back());
}

} // namespace

Result<> prefetch(Family family, const std::vector<std::string>& command) {
  const Result<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return failure(folder.error());
  const Result<Finished> finished = run_program({redirected(family, command, folder->path())});
  if (!finished)
    return failure(finished.error());
  if (!finished->succeeded())
    return failure(cause_of(*finished));
  // For assembly or a precompiled header, the plugin never runs.
  std::fputs(finished->output.empty() ? "none\n" : finished->output.c_str(), stdout);
  return {};
}

} // namespace perch::cc
