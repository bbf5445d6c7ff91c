#include "daemon/fleet/build_identity.h"

#include "support/hash.h"

#include <fstream>

namespace perch {

std::string BuildIdentity::of(const Tools& tools) {
  const std::lock_guard lock(mutex_);
  return to_hex(FieldHasher()
                    .add("worker", contents_of(tools.worker))
                    .add("libdevice", contents_of(tools.libdevice))
                    .add("ptxas", contents_of(tools.ptxas))
                    .add("linker", tools.linker.empty() ? missing_tool : "present")
                    .finish())
      .substr(0, 32);
}

std::string BuildIdentity::contents_of(const std::string& path) {
  std::string stamp = stamp_of(path);
  if (stamp == missing_tool)
    return stamp;
  if (const auto known = by_stamp_.find(stamp); known != by_stamp_.end())
    return known->second;

  FieldHasher hasher;
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 16, '\0');
  while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0)
    hasher.add("block", std::string_view(block).substr(0, file.gcount()));
  if (!file.eof()) // It may be one that can be run but not read.
    return stamp;
  if (by_stamp_.size() >= 64) // Local callers can name any libdevice.
    by_stamp_.clear();
  return by_stamp_[stamp] = to_hex(hasher.finish());
}

} // namespace perch
