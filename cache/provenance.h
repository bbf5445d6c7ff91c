// Which tools made an artifact. They are not in the key, because a client may not have them.
#pragma once

#include <string>

namespace perch {

/// Each field is a file's stamp, or `missing_tool`. libdevice is `unwanted_tool` if the request said "none".
struct Provenance {
  std::string worker;
  std::string libdevice;
  std::string ptxas;
  std::string linker;
  bool operator==(const Provenance&) const = default;
};

inline constexpr const char* missing_tool = "missing";
inline constexpr const char* unwanted_tool = "none";

/// For an entry that was made elsewhere: by an upstream, a replica, or the cache behind a bundle. It names no
/// file, so every reader takes it as current, whichever tools this machine has or lacks.
inline Provenance foreign_provenance() {
  return {unwanted_tool, unwanted_tool, unwanted_tool, unwanted_tool};
}

/// "PATH size=BYTES mtime=NANOSECONDS", or `missing_tool`. Hashing the file would cost more than a hit does.
std::string stamp_of(const std::string& path);

/// Whether every stamped file is still as it was.
bool tools_are_unchanged(const Provenance& provenance);

/// Whether this process can find a tool that was missing, so that a new compile might offload more.
bool missing_tool_has_appeared(const Provenance& provenance);

} // namespace perch
