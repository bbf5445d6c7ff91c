// All that a worker was given for a compile that it did not survive. `perch replay` runs it again.
#pragma once

#include "proto/request.h"
#include "proto/tuning.h"

namespace perch {

struct RecordedTool {
  std::string path; // Empty if there was none.
  std::uint64_t size = 0;
  /// The inode's time of change, in nanoseconds. Nobody can set it, so a file from elsewhere cannot pass a
  /// program of its choice off as the one that was used.
  std::uint64_t changed = 0;
  bool operator==(const RecordedTool&) const = default;
};

struct Reproducer {
  std::string version; // Perch's.
  std::string error;   // How the compile ended.
  RecordedTool worker;
  RecordedTool libdevice;
  RecordedTool ptxas;
  RecordedTool linker;
  std::uint64_t time_limit = 0;   // Milliseconds.
  std::uint64_t memory_limit = 0; // Bytes.
  std::vector<Tuning> tunings;
  CompileRequest request;
};

/// As it is on disk now.
RecordedTool record_tool(const std::string& path);

std::string encode(const Reproducer& reproducer);
Result<Reproducer> decode_reproducer(std::string_view bytes);

} // namespace perch
