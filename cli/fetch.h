#pragma once

#include "cache/key.h"
#include "proto/artifact.h"
#include "proto/choice_flags.h"

namespace perch::cli {

struct ModuleRequest {
  std::string path; // "-" is standard input.
  CompileOptions options;
  ChoiceOptions choices; // `fetch` lays them over `options`.
};

struct Fetched {
  Key key;
  bool cached = false;
  std::string bytes;
  Artifact artifact;
};

/// Reads the module, and settles the options.
Result<CompileRequest> read_request(ModuleRequest request);

/// Gets a module's artifact as libperch does: from the cache, or else from perchd.
Result<Fetched> fetch(const ModuleRequest& request);

} // namespace perch::cli
