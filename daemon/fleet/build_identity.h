// Whether two replicas have the same tools. Paths and times, which a cache goes by, say nothing across
// machines.
#pragma once

#include "daemon/service/worker.h"

#include <map>
#include <mutex>

namespace perch {

/// Any thread may call it. A file is read again only when it changes.
class BuildIdentity {
public:
  /// 32 hexadecimal digits, from the contents of the worker, libdevice and ptxas, and from which tools are
  /// missing. Any linker gives code as good as another's.
  std::string of(const Tools& tools);

private:
  std::string contents_of(const std::string& path);

  std::mutex mutex_;
  std::map<std::string, std::string> by_stamp_;
};

} // namespace perch
