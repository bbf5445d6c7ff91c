#include "cli/documents.h"

#include "cli/format.h"
#include "cli/manual/man.h"
#include "hosts/cc/options.h"
#include "hosts/cc/wrapper.h"
#include "hosts/orc/run/flags.h"

namespace perch::cli {
namespace {

using manual::Command;

void take_program(Command& command) {
  command.passes_on = true;
  command.arguments = {
      {.value = "MODULE", .help = "LLVM bitcode or text with a main function", .required = true},
      {.value = "ARGS", .help = "The program's arguments", .repeats = true}};
}

void describe_run(Command& command) {
  command.details = "The program starts at once, and its nests move as soon as they are compiled. Its exit "
                    "status is the command's.";
  take_program(command);
  const auto add = [&](const auto& flag) {
    command.options.push_back({{std::string(flag.name)}, std::string(flag.value), std::string(flag.help)});
  };
  for (const run::Flag& flag : run::flags)
    add(flag);
  for (const ChoiceFlag& flag : choice_flags)
    add(flag);
}

void describe_wrapper(Command& command) {
  command.details = "What it builds needs no daemon, cache, GPU or Perch where it runs. The diagnostics and "
                    "the exit status are the compiler's.";
  command.arguments = {{.value = "ARGS",
                        .help = "The compiler's arguments. The first may name the compiler.",
                        .repeats = true}};
  command.options.clear(); // Even --help goes to the compiler.
  for (const cc::Option& option : cc::own_options)
    command.options.push_back({{std::string(cc::own_prefix).append(option.name)},
                               std::string(option.value),
                               std::string(option.help)});
}

/// Adds what other parsers than CLI11 take.
Command whole(Command program) {
  for (Command& command : program.commands)
    if (command.name == "run")
      describe_run(command);
    else if (command.name == "tune")
      take_program(command);
    else if (cc::is_wrapper(command.name))
      describe_wrapper(command);
  program.sections = {
      {"ENVIRONMENT",
       "These are the main variables; cli.md has them all. They apply to every program that uses libperch.",
       {{"PERCH_CACHE_DIR", "The cache directory. Each has its own daemon."},
        {"PERCH_SERVER", "A running daemon to ask on a miss."},
        {"PERCH_DEVICE", "As --device of perch run."},
        {"PERCH_LOG", "What libperch prints: off, error (the default), warn, info or debug."},
        {"PERCH_DISABLE", "If it is 1, programs run their own code."}}},
      {"EXIT STATUS", "2 for a command line that cannot be parsed, and 1 for any other failure."}};
  return program;
}

} // namespace

Result<> print_completion(Command parsed, const std::string& shell) {
  return manual::completion_script(whole(std::move(parsed)), shell).map(print);
}

Result<> write_man_pages(Command parsed, const std::string& folder) {
  return manual::write_pages(manual::pages_of(whole(std::move(parsed)), "perchd(1)"), folder);
}

} // namespace perch::cli
