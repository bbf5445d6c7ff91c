// Where the measurements are taken: a temporary folder with caches and a daemon of its own.
#pragma once

#include "cli/bench/results.h"
#include "client/courier/courier.h"
#include "support/files.h"
#include "support/process.h"

namespace perch::cli {

class Lab {
public:
  explicit Lab(TemporaryFolder folder);
  Lab(const Lab&) = delete;
  Lab& operator=(const Lab&) = delete;
  ~Lab();

  std::string path(const std::string& name) const { return folder_.path() + "/" + name; }

  /// The user's, less what would redirect or switch off Perch or ccache.
  const std::vector<std::string>& environment() const { return daemon_.environment; }

  /// Empties the cache, and leaves the daemon running.
  Result<> clear() const;

  /// One sample of each instance of the module in a fresh process: the first of `kind`, the rest of the memo.
  Result<std::vector<Sample>> probe(Kind kind, const std::string& module_file, int instances) const;

private:
  TemporaryFolder folder_;
  DaemonAddress daemon_;
};

/// A program's standard output. It is a failure unless the program succeeds, and once Ctrl-C has come.
Result<std::string> output_of(const Command& command);

} // namespace perch::cli
