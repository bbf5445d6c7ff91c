#pragma once

#include "cli/manual/command.h"
#include "support/result.h"

namespace perch::manual {

struct Page {
  std::string name;
  char chapter = '1';
  std::string summary;
  std::vector<Section> sections;
  std::string see_also;
};

/// The program's page, and one for each of its commands. Commands below those share their parent's.
std::vector<Page> pages_of(const Command& program, const std::string& see_also);

/// Writes each as roff, to `folder`/manN/NAME.N.
Result<> write_pages(const std::vector<Page>& pages, const std::string& folder);

} // namespace perch::manual
