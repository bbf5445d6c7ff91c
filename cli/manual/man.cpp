#include "cli/manual/man.h"

#include "support/files.h"

#include <sys/stat.h>

#include <cctype>

namespace perch::manual {
namespace {

/// One line. Typeset, the characters that are escaped would not be the ones that a user has to type.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text)
    switch (c) {
    case '\\':
      line += "\\e";
      break;
    case '-':
      line += "\\-";
      break;
    case '\'':
      line += "\\(aq";
      break;
    case '"':
      line += "\\(dq";
      break;
    case '~':
      line += "\\(ti";
      break;
    case '\n':
      line += ' ';
      break;
    default:
      line += c;
    }
  return line + "\n";
}

std::string render(const Page& page) {
  std::string title = page.name;
  for (char& c : title)
    c = static_cast<char>(std::toupper(c));
  std::string text = ".TH " + title + " " + page.chapter + " \"\" \"Perch " PERCH_VERSION "\"\n.nh\n.ad l\n" +
                     ".SH NAME\n" + page.name + " \\- " + roff(page.summary).substr(2);
  for (const Section& section : page.sections) {
    if (section.text.empty() && section.entries.empty())
      continue;
    text += ".SH " + roff(section.title) + (section.text.empty() ? "" : roff(section.text));
    for (const Entry& entry : section.entries)
      text += ".TP\n.B " + roff(entry.term) + roff(entry.text);
  }
  return text + ".SH SEE ALSO\n" + roff(page.see_also) + ".PP\n" +
         roff("The whole manual is installed in share/doc/perch.");
}

std::string synopsis(const Command& command, const std::string& path) {
  std::string text = path + (command.commands.empty() ? " [OPTIONS]" : " COMMAND");
  for (const Parameter& argument : command.arguments) {
    const std::string word = argument.value + (argument.repeats ? "..." : "");
    text += argument.required ? " " + word : " [" + word + "]";
  }
  return text;
}

std::vector<Entry> parameters_of(const Command& command) {
  std::vector<Entry> entries;
  entries.reserve(command.arguments.size() + command.options.size());
  for (const Parameter& argument : command.arguments)
    entries.push_back({argument.value, argument.help});
  for (const Parameter& option : command.options) {
    std::string term;
    for (const std::string& name : option.names)
      term += (term.empty() ? "" : ", ") + name;
    entries.push_back(
        {term + (option.value.empty() || term.ends_with('=') ? "" : " ") + option.value, option.help});
  }
  return entries;
}

std::string description(const Command& command) {
  return command.summary + (command.summary.ends_with('.') ? " " : ". ") + command.details;
}

Page page_of(const Command& command, const std::string& name, const std::string& path) {
  Page page{.name = name,
            .summary = command.summary.substr(0, command.summary.size() - command.summary.ends_with('.')),
            .sections = {{"SYNOPSIS", synopsis(command, path)}, {"DESCRIPTION", description(command)}}};
  Section commands{"COMMANDS"};
  for (const Command& each : command.commands)
    commands.entries.push_back({each.name, each.summary});
  page.sections.push_back(std::move(commands));
  page.sections.push_back({"OPTIONS", "", parameters_of(command)});
  page.sections.insert(page.sections.end(), command.sections.begin(), command.sections.end());
  return page;
}

} // namespace

std::vector<Page> pages_of(const Command& program, const std::string& see_also) {
  std::vector<Page> pages{page_of(program, program.name, program.name)};
  for (const Command& command : program.commands) {
    const std::string path = program.name + " " + command.name;
    Page page = page_of(command, program.name + "-" + command.name, path);
    for (const Command& each : command.commands)
      page.sections.push_back(
          {synopsis(each, path + " " + each.name), description(each), parameters_of(each)});
    page.see_also = program.name + "(1)";
    pages.front().see_also += page.name + "(1), ";
    pages.push_back(std::move(page));
  }
  pages.front().see_also += see_also;
  return pages;
}

Result<> write_pages(const std::vector<Page>& pages, const std::string& folder) {
  for (const Page& page : pages) {
    const std::string chapter = folder + "/man" + page.chapter;
    mkdir(chapter.c_str(), 0777); // If it fails, so does the write.
    if (Result<> written = write_file(chapter + "/" + page.name + "." + page.chapter, render(page)); !written)
      return written;
  }
  return {};
}

} // namespace perch::manual
