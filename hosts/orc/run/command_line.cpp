// getopt would leave its global state to a program that may call it too, so the options are parsed here.
#include "hosts/orc/run/command_line.h"

#include "hosts/orc/run/flags.h"
#include "support/environment.h"

#include <algorithm>
#include <string_view>

namespace perch::run {
namespace {

bool is_option(std::string_view word) {
  return word.size() > 1 && word.front() == '-';
}

std::string_view take(std::span<char*>& words) {
  const std::string_view first = words.front();
  words = words.subspan(1);
  return first;
}

/// The value of the option `word`: its end if it has the form --name=value, or else the next word.
Result<std::string> take_value(std::string_view word, std::string_view form, std::span<char*>& rest) {
  const std::string name(word.substr(0, word.find('=')));
  std::string_view value;
  if (name.size() < word.size())
    value = word.substr(name.size() + 1);
  else if (!rest.empty())
    value = take(rest);
  if (value.empty())
    return failure(name + " needs a value: " + name + " " + std::string(form));
  return std::string(value);
}

Result<> read_option(std::string_view word, std::span<char*>& rest, CommandLine& line,
                     ChoiceArguments& choices) {
  const std::string name(word.substr(0, word.find('=')));
  for (std::size_t i = 0; i < choice_flags.size(); ++i)
    if (name == choice_flags[i].name)
      return take_value(word, choice_flags[i].value, rest).map([&](std::string value) {
        choices[i].push_back(std::move(value));
      });
  const auto* flag = std::ranges::find(flags, name, &Flag::name);
  if (flag == flags.end())
    return failure("unknown option " + name + "; see perch run --help");
  if (flag->value.empty() && name.size() < word.size())
    return failure(name + " takes no value");
  const Result<std::string> value = flag->value.empty() ? "on" : take_value(word, flag->value, rest);
  if (!value)
    return failure(value.error());
  line.settings[std::string(flag->setting)] = *value;
  line.wait |= name == "--wait";
  return {};
}

} // namespace

Result<CommandLine> parse_command_line(std::span<char*> words) {
  CommandLine line;
  ChoiceArguments arguments;
  while (!words.empty() && is_option(words.front())) {
    const std::string_view word = take(words);
    if (word == "--")
      break;
    if (word == "--help" || word == "-h")
      return CommandLine{.help = true};
    if (auto read = read_option(word, words, line, arguments); !read)
      return failure(read.error());
  }
  if (words.empty())
    return failure("no module to run; usage: perch run [OPTIONS] MODULE [ARGS...]");
  const Result<std::string> choices = choices_from(arguments);
  if (!choices)
    return failure(choices.error());
  line.settings["choices"] = *choices + ";"; // Never empty, since the flags may have undone the variable.
  line.chooses =
      !choices->empty() || line.settings.contains("schedule") || !variable("PERCH_SCHEDULE").empty();
  line.arguments = words;
  return line;
}

std::string usage() {
  constexpr std::size_t help_column = 22;
  std::string text =
      "Usage: perch run [OPTIONS] MODULE [ARGS...]\n\n"
      "Runs the main function of MODULE (LLVM bitcode or text; - is standard input), and moves\n"
      "its loop nests to a GPU once they are compiled. ARGS and the exit code pass through.\n\n"
      "Options:\n";
  const auto add_row = [&](const auto& flag) {
    std::string row = "  " + std::string(flag.name) + " " + std::string(flag.value);
    row.resize(help_column, ' ');
    text.append(row).append(flag.help).push_back('\n');
  };
  std::ranges::for_each(flags, add_row);
  std::ranges::for_each(choice_flags, add_row);
  return text;
}

} // namespace perch::run
