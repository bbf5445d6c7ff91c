#include "daemon/config/documents.h"

#include "cli/manual/man.h"

namespace perch::config {
namespace {

manual::Page file_page(std::span<const Setting> settings) {
  const char* const forms[] = {"NUMBER",   "\"SIZE\"", "true | false",
                               "\"TEXT\"", "\"PATH\"", "[\"TEXT\", ...]"}; // By Setting::Kind.
  manual::Section keys{"KEYS"};
  for (const Setting& setting : settings)
    keys.entries.push_back(
        {setting.name + " = " + forms[static_cast<int>(setting.kind)],
         setting.help + ". Overridden by " + setting.variable() + " and --" + setting.name + "."});
  return {
      "perchd.toml",
      '5',
      "The settings of Perch's daemon",
      {{"DESCRIPTION",
        "A TOML file with no tables, which perchd reads once as it starts. An unknown key or a bad value is "
        "an error, and perchd --check-config tests for both. A relative path starts at the file's folder. "
        "A size takes K, M, G or T, all powers of 1,024. A limit of 0 means none."},
       std::move(keys),
       {"FILES",
        "",
        {{"~/.config/perch/perchd.toml", "Read unless --config or PERCH_CONFIG names another file."},
         {"/etc/perch/perchd.toml", "The one that perchd.service names."}}}},
      "perchd(1)"};
}

} // namespace

Result<> write_man_pages(manual::Command parsed, std::span<const Setting> settings,
                         const std::string& folder) {
  parsed.sections = {{"SIGNALS",
                      "",
                      {{"SIGTERM", "Take no new request, and exit when the compiles end or drain-time does."},
                       {"SIGINT", "End every compile and exit. So does a second SIGTERM."}}}};
  std::vector<manual::Page> pages = manual::pages_of(parsed, "perch(1), perchd.toml(5)");
  pages.push_back(file_page(settings));
  return manual::write_pages(pages, folder);
}

} // namespace perch::config
