// Reads a CLI11 parser's definitions. Only the files that already pay for CLI11 include this.
#pragma once

#include "cli/manual/command.h"

#include <CLI/CLI.hpp>

namespace perch::manual {

/// Leaves out what --help hides.
inline Command describe(const CLI::App& app) {
  Command command{.name = app.get_name(), .summary = app.get_description(), .details = app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty())
      continue;
    Parameter parameter{.help = option->get_description(),
                        .required = option->get_required(),
                        .repeats = option->get_expected_max() > 1};
    for (const std::string& name : option->get_snames())
      parameter.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames())
      parameter.names.push_back("--" + name);
    if (parameter.names.empty())
      parameter.value = option->get_name();
    else if (option->get_items_expected_max() > 0)
      parameter.value = option->get_type_name().substr(0, option->get_type_name().find(':'));
    (parameter.names.empty() ? command.arguments : command.options).push_back(std::move(parameter));
  }
  for (const CLI::App* each : app.get_subcommands({}))
    if (!each->get_group().empty())
      command.commands.push_back(describe(*each));
  return command;
}

} // namespace perch::manual
