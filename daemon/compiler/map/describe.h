// A plan, for people.
#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

struct Description {
  std::string plan;
  std::vector<std::string> loops; // What became of each, in a few words. Parallels Site::loops.

  /// The loop whose source function the region is reported under: the outermost one that is spread over a
  /// fair number of threads, or else the innermost.
  unsigned principal_loop = 0;

  bool reduces = false; // Some GPU kernel shares a reduction among its threads.
};

Description describe(const Nest& nest, const Site& site, const Plan& plan);

} // namespace perch::compiler
