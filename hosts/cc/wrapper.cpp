#include "hosts/cc/wrapper.h"

#include "hosts/cc/channel.h"
#include "hosts/cc/compiler.h"
#include "hosts/cc/options.h"
#include "hosts/cc/prefetch.h"
#include "hosts/cc/settings.h"
#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/text.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace perch::cc {
namespace {

Result<> take_own_options(std::vector<std::string>& arguments) {
  const auto is_own = [](const std::string& argument) { return argument.starts_with(own_prefix); };
  for (const std::string& argument : arguments) {
    if (!is_own(argument))
      continue;
    const std::size_t equals = argument.find('=');
    const std::string head = equals == std::string::npos ? argument : argument.substr(0, equals + 1);
    const Option* option = std::ranges::find(own_options, head.substr(own_prefix.size()), &Option::name);
    if (option == std::end(own_options)) {
      std::string names;
      for (const Option& known : own_options)
        names.append(names.empty() ? "" : ", ").append(known.name);
      return failure("unknown option '" + argument + "'; after --perch- may come " + names);
    }
    setenv(option->variable, equals == std::string::npos ? "1" : argument.c_str() + equals + 1, 1);
  }
  std::erase_if(arguments, is_own);
  return {};
}

Result<> become(const std::string& program, std::vector<std::string>& arguments) {
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments)
    words.push_back(argument.data());
  words.push_back(nullptr);
  execv(program.c_str(), words.data());
  return system_failure("cannot start " + program);
}

/// As in `clang -cc1 ...`, where the word must stay first.
bool bypasses_driver(const std::vector<std::string>& arguments) {
  return arguments.size() > 1 && (arguments[1].starts_with("-cc1") || arguments[1] == "-fc1");
}

Result<std::string> find_plugin() {
  std::string path = parent_path(program_folder()) + "/lib/" PERCH_PLUGIN_FILE;
  if (access(path.c_str(), R_OK) != 0)
    return system_failure("cannot read " + path);
  return path;
}

} // namespace

bool is_wrapper(std::string_view command) {
  return command == "cc" || command == "c++" || command == "fc";
}

Result<> wrap(const std::string& command, std::vector<std::string> arguments) {
  const Result<Settings> settings = take_own_options(arguments).and_then(read_settings);
  if (!settings)
    return failure(settings.error());
  if (arguments.empty() || !names_compiler(arguments.front()))
    arguments.insert(arguments.begin(), usual_compiler(command));
  const Result<std::string> compiler = find_program(arguments.front());
  if (!compiler)
    return failure(compiler.error());
  const bool prefetching = variable_is_on(prefetch_variable);
  if (!prefetching && (variable_is_on("PERCH_DISABLE") || bypasses_driver(arguments)))
    return become(*compiler, arguments);

  const Result<Family> family = identify(*compiler);
  const Result<std::string> plugin = family.and_then([](Family) { return find_plugin(); });
  if (!plugin && (settings->strict || prefetching))
    return failure(plugin.error());
  if (!plugin) {
    std::fprintf(stderr, "perch: warning: %s; loops are not offloaded\n", one_line(plugin.error()).c_str());
    return become(*compiler, arguments);
  }
  arguments.insert(arguments.begin() + 1, "-fpass-plugin=" + *plugin);
  // The compiler may be a link to ccache, which would keep an object that was made while the daemon was away.
  setenv("CCACHE_DISABLE", "1", 1);
  if (prefetching) {
    arguments.front() = *compiler;
    return prefetch(*family, arguments);
  }
  offer_one_warning();
  return become(*compiler, arguments);
}

} // namespace perch::cc
