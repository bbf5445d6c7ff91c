#include "cli/manual/completion.h"

#include <string_view>

namespace perch::manual {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text)
    result.append(special.find(c) == std::string::npos ? "" : "\\").push_back(c);
  return result;
}

/// For bash and zsh.
std::string quoted(const std::string& text) {
  return "'" + replaced(text, "'", "'\\''") + "'";
}

std::string without_equals(const std::string& name) {
  return name.substr(0, name.find('='));
}

/// Calls `visit` with each command and the words that lead to it, as in "perch cache list".
void walk(const Command& command, const std::string& path, const auto& visit) {
  visit(command, path);
  for (const Command& each : command.commands)
    walk(each, path + " " + each.name, visit);
}

// Bash splits --emit=ptx into three words.
constexpr const char* bash_frame = R"(# Completion of PROGRAM for bash.

_PROGRAM_command() {
  case $1 in
COMMANDS  *) return 1 ;;
  esac
}

_PROGRAM_value() {
  case $1 in
VALUES  *) return 1 ;;
  esac
}

_PROGRAM() {
  local path=PROGRAM current=${COMP_WORDS[COMP_CWORD]} options argument passes_on value='' word i
  _PROGRAM_command "$path"
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $value ]]; then
      [[ $word == = ]] || value=''
    elif [[ $options && $word == -?* ]]; then
      _PROGRAM_value "$path $word"
    elif _PROGRAM_command "$path $word"; then
      path+=" $word"
    elif ((passes_on)); then
      options=''
    fi
  done
  [[ $value && $current == = ]] && current=''
  [[ ! $value && $options && $current == -* ]] && value=$options

  case ${value:-$argument} in
  @nothing) COMPREPLY=() ;;
  @file | @directory)
    value=${value:-$argument}
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -A "${value#@}" -- "$current")
    ;;
  *)
    mapfile -t COMPREPLY < <(compgen -W "${value:-$argument}" -- "$current")
    [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace 2>/dev/null
    ;;
  esac
  return 0
}

complete -F _PROGRAM PROGRAM
)";

std::string for_bash(const Command& program) {
  const auto text_of = [](const Offer& offer) {
    const std::string texts[] = {"@nothing", offer.words, "@file", "@directory"};
    return quoted(texts[static_cast<int>(offer.kind)]);
  };
  std::string commands;
  std::string values;
  walk(program, program.name, [&](const Command& command, const std::string& path) {
    std::string names;
    for (const Parameter& option : command.options)
      for (const std::string& name : option.names) {
        names += (names.empty() ? "" : " ") + name;
        if (!option.value.empty())
          values += "  " + quoted(path + " " + without_equals(name)) +
                    ") value=" + text_of(offer_for(option)) + " ;;\n";
      }
    commands += "  " + quoted(path) + ") passes_on=" + (command.passes_on ? "1" : "0") +
                " argument=" + text_of(offer_for(command)) + " options=" + quoted(names) + " ;;\n";
  });
  return replaced(replaced(replaced(bash_frame, "PROGRAM", program.name), "COMMANDS", commands), "VALUES",
                  values);
}

std::string zsh_value(const Parameter& parameter) {
  const Offer offer = offer_for(parameter);
  const std::string actions[] = {" ", "(" + offer.words + ")", "_files", "_files -/"};
  return ":" + escaped(parameter.value, "\\:") + ":" + actions[static_cast<int>(offer.kind)];
}

std::string zsh_function_name(const std::string& path) {
  return "_" + replaced(replaced(path, " ", "_"), "+", "x");
}

std::string zsh_function(const Command& command, const std::string& path) {
  std::string call = command.passes_on ? "  _arguments -A '-*'" : "  _arguments";
  const auto add = [&](const std::string& specification) { call += " \\\n    " + quoted(specification); };
  for (const Parameter& option : command.options)
    for (const std::string& name : option.names) {
      const char* form = option.value.empty() ? "" : name.ends_with('=') ? "-" : name[1] == '-' ? "=" : "+";
      add((option.repeats ? "*" : "") + name + form + "[" + escaped(option.help, "\\[]:") + "]" +
          (option.value.empty() ? "" : zsh_value(option)));
    }
  for (const Parameter& argument : command.arguments)
    add((argument.repeats ? "*" : "") + zsh_value(argument));
  if (command.commands.empty())
    return zsh_function_name(path) + "() {\n" + call + "\n}\n\n";

  add(": :->command");
  add("*:: :->rest");
  std::string names;
  std::string cases;
  for (const Command& each : command.commands) {
    names += "    " + quoted(each.name + ":" + each.summary) + "\n";
    cases += "  " + quoted("rest " + each.name) + ") " + zsh_function_name(path + " " + each.name) + " ;;\n";
  }
  return zsh_function_name(path) + "() {\n  local context state state_descr line\n  local -A opt_args\n" +
         "  local -a choices=(\n" + names + "  )\n" + call + " && return\n  case \"$state $line[1]\" in\n" +
         "  command*) _describe command choices ;;\n" + cases + "  esac\n}\n\n";
}

std::string for_zsh(const Command& program) {
  std::string script = "#compdef " + program.name + "\n\n";
  walk(program, program.name,
       [&](const Command& command, const std::string& path) { script += zsh_function(command, path); });
  return script + replaced("# The file may be on fpath, or be sourced.\n"
                           "if [[ $funcstack[1] == _PROGRAM ]]; then\n  _PROGRAM \"$@\"\n"
                           "else\n  compdef _PROGRAM PROGRAM\nfi\n",
                           "PROGRAM", program.name);
}

constexpr const char* fish_frame = R"(# Completion of PROGRAM for fish.

# Whether the words after the program's name match a pattern.
function __PROGRAM_is
    set -l words (commandline -opc) ''
    string match -q -- $argv[1] "PROGRAM $words[2..]"
end

complete -c PROGRAM -f
)";

std::string for_fish(const Command& program) {
  const auto quote = [](const std::string& text) { return "'" + escaped(text, "\\'") + "'"; };
  const auto flags_of = [&](const Offer& offer) {
    const std::string flags[] = {" -f", " -f -a " + quote(offer.words), " -F",
                                 " -f -a '(__fish_complete_directories)'"};
    return flags[static_cast<int>(offer.kind)];
  };
  std::string script = replaced(fish_frame, "PROGRAM", program.name);
  walk(program, program.name, [&](const Command& command, const std::string& path) {
    const std::string start = "complete -c " + program.name + " -n \"__" + program.name + "_is " +
                              quote(path + (command.commands.empty() ? " *" : " ")) + "\"";
    for (const Command& each : command.commands)
      script += start + " -a " + quote(each.name) + " -d " + quote(each.summary) + "\n";
    if (!command.arguments.empty())
      script += start + flags_of(offer_for(command)) + "\n";
    for (const Parameter& option : command.options) {
      script += start;
      for (const std::string& name : option.names)
        script += name[1] == '-' ? " -l " + without_equals(name).substr(2) : " -s " + name.substr(1);
      script += (option.value.empty() ? "" : " -r" + flags_of(offer_for(option))) + " -d " +
                quote(option.help) + "\n";
    }
  });
  return script;
}

} // namespace

Result<std::string> completion_script(const Command& program, const std::string& shell) {
  if (shell == "bash")
    return for_bash(program);
  if (shell == "zsh")
    return for_zsh(program);
  if (shell == "fish")
    return for_fish(program);
  return failure("there is no completion for '" + shell + "'; choose " + shells_help);
}

} // namespace perch::manual
