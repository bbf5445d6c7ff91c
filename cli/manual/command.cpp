#include "cli/manual/command.h"

#include <string_view>

namespace perch::manual {
namespace {

/// Empty if `help`, or its end after a colon, is anything but "a, b or c" with remarks in parentheses.
std::string listed_words(std::string help) {
  for (std::size_t open = 0; (open = help.find(" (")) != std::string::npos;)
    help.erase(open, help.find(')', open) - open + 1);
  if (const std::size_t colon = help.rfind(": "); colon != std::string::npos)
    help.erase(0, colon + 2);
  const std::size_t last = help.find(" or ");
  if (last == std::string::npos)
    return {};
  help.replace(last, 4, help[last - 1] == ',' ? " " : ", ");

  std::string words;
  for (std::size_t i = 0; i < help.size(); ++i) {
    if (help.compare(i, 2, ", ") == 0)
      ++i;
    else if (std::string_view("abcdefghijklmnopqrstuvwxyz0123456789-_").find(help[i]) == std::string::npos)
      return {};
    words += help[i];
  }
  return words;
}

} // namespace

Offer offer_for(const Parameter& parameter) {
  using enum Offer::Kind;
  const std::string& value = parameter.value;
  if (value == "DIR")
    return {folders};
  for (const std::string_view start : {"FILE", "PATH", "MODULE", "ARGS"})
    if (value.starts_with(start))
      return {files};
  std::string listed = listed_words(parameter.help);
  return {listed.empty() ? nothing : words, std::move(listed)};
}

Offer offer_for(const Command& command) {
  if (command.commands.empty())
    return command.arguments.empty() ? Offer() : offer_for(command.arguments.front());
  Offer offer{Offer::Kind::words};
  for (const Command& each : command.commands)
    offer.words += (offer.words.empty() ? "" : " ") + each.name;
  return offer;
}

} // namespace perch::manual
