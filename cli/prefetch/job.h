// One module, or one compile command, to be prefetched.
#pragma once

#include "cli/prefetch/database.h"
#include "client/courier/courier.h"

#include <optional>

namespace perch::cli {

struct Job {
  std::string path;                      // Of the module, or of the command's source.
  std::optional<CompileCommand> command; // None for a module.
  std::string error;                     // If set, the job has failed already.
};

/// What modules are compiled with, and by whom. A command has its options in its own words.
struct Destination {
  DaemonAddress daemon;
  CompileOptions options;
};

struct Outcome {
  enum class Kind { compiled, cached, no_loops, failed } kind;
  std::string error; // One line, with the file's name.
};

/// What a file, a folder or a compilation database stands for.
std::vector<Job> jobs_for(const std::string& path);
std::vector<Job> jobs_in_database(const std::string& path);

/// Blocks until it is in the cache. Any thread may call this.
Outcome perform(const Job& job, const Destination& destination);

} // namespace perch::cli
