// Why a request is not a hit. Read-only, needs no daemon, and counts as no hit itself.
#pragma once

#include "cache/failures.h"

namespace perch {

struct Difference {
  std::string field; // Of the key, or for a stale entry, the tool.
  std::string cached;
  std::string requested;
};

struct Miss {
  enum class Kind { absent, hit, stale, corrupt, failed };
  Kind kind = Kind::absent;
  Key key;
  std::string problem;       // What is corrupt.
  RememberedFailure failure; // If it failed.
  Key nearest;               // If it is absent, and the cache holds anything.
  std::string functions;     // Those of the nearest that hold a region.
  std::vector<Difference> differences;
  bool partly_known = false; // An earlier release stored the nearest, and left no record of some fields.
};

/// The nearest entry is one of the same module, or else of one whose functions this module names. Among
/// those it has the fewest other differences, and then was used last.
Result<Miss> explain_miss(const std::string& cache_directory, const CompileRequest& request);

} // namespace perch
