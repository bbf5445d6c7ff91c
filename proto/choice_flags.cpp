#include "proto/choice_flags.h"

#include "proto/choice_text.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/text.h"

namespace perch {

Result<std::string> join_choices(const std::string& earlier, const std::string& later) {
  return parse_aimed_choices(earlier + ";" + later).map([](const auto& sets) { return to_text(sets); });
}

Result<std::string> choices_from(const ChoiceArguments& arguments) {
  const Result<std::string> inherited = join_choices({}, variable("PERCH_CHOICES"));
  if (!inherited)
    return failure("PERCH_CHOICES: " + inherited.error());
  std::string text;
  for (std::size_t i = 0; i < choice_flags.size(); ++i)
    for (const std::string& value : arguments[i]) {
      const std::string key = choice_flags[i].key;
      if (!key.empty() && value.find_first_of(" \t\r\n;") != std::string::npos)
        return failure(choice_flags[i].name +
                       (" takes one size, such as 32x8, not '" + one_line(value) + "'"));
      text.append(key).append(key.empty() ? "" : "=").append(value).append(";");
    }
  return join_choices(*inherited, text);
}

Result<std::string> read_schedules(const std::string& path) {
  Result<std::string> bytes = read_file(path, largest_schedules);
  if (bytes && bytes->empty()) // CompileOptions would take that for no file at all.
    return failure("the schedule file " + path + " is empty");
  return bytes;
}

Result<> ChoiceOptions::apply(CompileOptions& options) const {
  Result<std::string> choices = choices_from(arguments);
  if (!choices)
    return failure(choices.error());
  options.choices = std::move(*choices);
  const std::string path = schedule_file.empty() ? variable("PERCH_SCHEDULE") : schedule_file;
  if (path.empty())
    return {};
  return read_schedules(path).map([&](std::string bytes) { options.schedules = std::move(bytes); });
}

} // namespace perch
