// getopt would leave its global state to a program that may call it too, so the options are parsed here.
#include "hosts/orc/run/command_line.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace perch::run {
namespace {

/// Each stands for the libperch option `setting`.
struct Flag {
  std::string_view name;
  std::string_view setting;
  std::string_view value; // Its name in the help. Empty for a switch.
  std::string_view help;
};

constexpr std::array flags{
    Flag{"--wait", "wait-for-device", "", "Wait for the compile, and for the device to start"},
    Flag{"--force", "force", "", "Offload every legal nest, however small"},
    Flag{"--verify", "verify", "", "Run both routes, and fail if they differ"},
    Flag{"--device", "device", "NAME", "auto (default), cuda, opencl or cpu"},
    Flag{"--gpu-arch", "gpu-arch", "sm_NN", "The GPU target; the default runs on sm_70 and later"},
    Flag{"--exact-math", "exact-math", "", "Offload only what gives the same bits"},
    Flag{"--reassociate", "reassociate", "", "Let floating-point reductions run in any order"},
    Flag{"--libdevice", "libdevice", "PATH", "The GPU's math library, or \"none\""},
    Flag{"--report", "report", "FILE", "At exit, write the route of each call as JSON"},
};

bool is_option(std::string_view word) {
  return word.size() > 1 && word.front() == '-';
}

std::string_view take(std::span<char*>& words) {
  const std::string_view first = words.front();
  words = words.subspan(1);
  return first;
}

/// Reads `word`, and its value from `rest` unless it has the form --name=value.
Result<> read_option(std::string_view word, std::span<char*>& rest, CommandLine& line) {
  const std::string name(word.substr(0, word.find('=')));
  const auto* flag = std::ranges::find(flags, name, &Flag::name);
  if (flag == flags.end())
    return failure("unknown option " + name + "; see perch run --help");

  const bool joined = name.size() < word.size();
  std::string_view value;
  if (flag->value.empty()) {
    if (joined)
      return failure(name + " takes no value");
    value = "on";
  } else if (joined) {
    value = word.substr(name.size() + 1);
  } else if (!rest.empty()) {
    value = take(rest);
  }
  if (value.empty())
    return failure(name + " needs a value: " + name + " " + std::string(flag->value));
  line.settings[std::string(flag->setting)] = value;
  line.wait |= name == "--wait";
  return {};
}

} // namespace

Result<CommandLine> parse_command_line(std::span<char*> words) {
  CommandLine line;
  while (!words.empty() && is_option(words.front())) {
    const std::string_view word = take(words);
    if (word == "--")
      break;
    if (word == "--help" || word == "-h")
      return CommandLine{.help = true};
    if (auto read = read_option(word, words, line); !read)
      return failure(read.error());
  }
  if (words.empty())
    return failure("no module to run; usage: perch run [OPTIONS] MODULE [ARGS...]");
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
  for (const Flag& flag : flags) {
    std::string row = "  " + std::string(flag.name) + " " + std::string(flag.value);
    row.resize(help_column, ' ');
    text.append(row).append(flag.help).push_back('\n');
  }
  return text;
}

} // namespace perch::run
