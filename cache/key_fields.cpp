#include "cache/key_fields.h"

#include "support/hash.h"
#include "support/text.h"

#include <set>

namespace perch {
namespace {

constexpr std::size_t longest_value = 400;

std::string summary(std::string_view bytes) {
  return std::to_string(bytes.size()) + " bytes, hash " + to_hex(hash(bytes)).substr(0, 16);
}

std::string shown(std::string_view text) {
  return text.size() <= longest_value ? one_line(text)
                                      : one_line(text.substr(0, 60)) + "... (" + summary(text) + ")";
}

} // namespace

std::vector<KeyField> key_fields(std::string_view module, const CompileOptions& options) {
  // Stops compiling when an option is added, as compute_key does.
  const auto& [entry_points, cpu_level, cache_class, gpu_arch, libdevice, force, exact_math, keep_host_ir,
               reassociate, choices, schedules, keep_jscop, embed, tunings] = options;
  const auto flag = [](bool on) { return on ? "on" : "off"; };
  std::string functions;
  for (const std::string_view name : std::set<std::string_view>(entry_points.begin(), entry_points.end()))
    functions += (functions.empty() ? "" : " ") + std::string(name);

  return {{std::string(version_field), std::to_string(codegen_version)},
          {std::string(module_field), summary(module)},
          {"entry points", entry_points.empty() ? "(all)" : shown(functions)},
          {"CPU level", shown(cpu_level)},
          {"cache class", cache_class.empty() ? "(none)" : shown(cache_class)},
          {"GPU target", shown(gpu_arch)},
          {"libdevice", libdevice.empty() ? "(search)" : shown(libdevice)},
          {"force", flag(force)},
          {"exact math", flag(exact_math)},
          {"reassociate", flag(reassociate)},
          {"choices", choices.empty() ? "(none)" : shown(choices)},
          {"schedule", schedules.empty() ? "(none)" : summary(schedules)},
          {"keep host IR", flag(keep_host_ir)},
          {"keep jscop", flag(keep_jscop)},
          {"embed", flag(embed)},
          {"tunings", tunings.empty() ? "(none)" : summary(tunings)}};
}

std::string text_of(const std::vector<KeyField>& fields) {
  std::string text;
  for (const auto& [name, value] : fields)
    text += name + ": " + value + "\n";
  return text;
}

std::vector<KeyField> parse_key_fields(std::string_view text) {
  std::vector<KeyField> fields;
  for (const std::string_view line : split_lines(text))
    if (const std::size_t colon = line.find(": "); colon != std::string_view::npos)
      fields.push_back({std::string(line.substr(0, colon)), std::string(line.substr(colon + 2))});
  return fields;
}

} // namespace perch
