#include "daemon/config/sources.h"

#include "cli/manual/completion.h"
#include "cli/manual/describe.h"
#include "daemon/config/documents.h"
#include "daemon/config/file.h"
#include "support/environment.h"

#include <CLI/CLI.hpp>

namespace perch::config {
namespace {

using Kind = Setting::Kind;

const CLI::Option* add_flag_for(CLI::App& app, const Setting& setting) {
  const std::string flag = "--" + setting.name;
  if (setting.kind == Kind::toggle)
    return app.add_flag(flag)->description(setting.help);
  const char* const type_names[] = {"N", "SIZE", "", "TEXT", "PATH", "LIST"};
  return app.add_option(flag)
      ->description(setting.help)
      ->type_name(type_names[static_cast<int>(setting.kind)])
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

/// A flag that is repeated adds to a list, and replaces any other value.
Result<> assign(const Setting& setting, const std::vector<std::string>& given, const std::string& origin) {
  std::vector<std::string> values;
  if (setting.kind != Kind::list)
    values = {given.back()};
  else
    for (std::string& item : CLI::detail::split(CLI::detail::join(given), ','))
      if (!CLI::detail::trim(item).empty())
        values.push_back(item);
  return setting.assign(values).map_error(
      [&](const std::string& wanted) { return origin + " must be " + wanted; });
}

} // namespace

Result<Purpose> apply_sources(int argc, char** argv, std::span<const Setting> settings, std::string& file) {
  CLI::App app("Compiles modules for Perch's clients, and keeps the results in a cache.", "perchd");
  app.set_version_flag("--version", "perchd " PERCH_VERSION);
  file = variable("PERCH_CONFIG", default_file());
  app.add_option("--config", file, "The TOML file, or none (default: ~/.config/perch/perchd.toml)")
      ->type_name("PATH");
  const auto* check = app.add_flag("--check-config")->description("Only test the settings");
  const auto* on_demand =
      app.add_flag("--on-demand")->description("Log to perchd.log, and close stderr once listening");
  const auto* shell = app.add_option("--completion")
                          ->description(std::string("Print a completion script for: ") + manual::shells_help)
                          ->type_name("SHELL");
  const auto* man_folder = app.add_option("--man-pages")->group(""); // Hidden.
  std::vector<const CLI::Option*> flags;
  for (const Setting& setting : settings)
    flags.push_back(add_flag_for(app, setting));
  app.footer("--time-limit can also be set by PERCH_TIME_LIMIT, or by time-limit in the file, and so on.\n"
             "A flag overrides its variable, and a variable the file. A limit of 0 means none.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    app.exit(answered);
    return Purpose::answered;
  } catch (const CLI::ParseError& error) {
    return failure(error.what());
  }
  if (*shell)
    return manual::completion_script(manual::describe(app), shell->results().back())
        .map([](const auto& script) {
          std::cout << script;
          return Purpose::answered;
        });
  if (*man_folder)
    return write_man_pages(manual::describe(app), settings, man_folder->results().back()).map([] {
      return Purpose::answered;
    });

  Result<> applied = file.empty() || file == "none" ? Result<>() : apply_file(file, settings);
  for (std::size_t i = 0; applied && i < settings.size(); ++i) {
    const Setting& setting = settings[i];
    if (*flags[i])
      applied = assign(setting, flags[i]->results(), "--" + setting.name);
    else if (const std::string value = variable(setting.variable().c_str()); !value.empty())
      applied = assign(setting, {value}, setting.variable());
  }
  if (!applied)
    return failure(applied.error());
  return *check ? Purpose::check : *on_demand ? Purpose::serve_on_demand : Purpose::serve;
}

} // namespace perch::config
