// Keeps parts for the workers. Each is stored as it arrives, so a compile that is cut off is not all lost.
#include "daemon/service/service.h"
#include "proto/frame.h"
#include "support/text.h"

#include <spdlog/spdlog.h>

namespace perch {

// A cache that cannot be read or written costs time, and never the compile.
std::string Service::serve_parts(std::string& output, const Provenance& tools) {
  std::string answers;
  while (const std::optional<PartMessage> message = take_part_message(output)) {
    if (!message->bytes.empty()) {
      ++parts_compiled_;
      if (const Result<> stored = cache_.store_part(*message, tools); !stored)
        spdlog::debug("{}", one_line(stored.error()));
      continue;
    }
    const FoundPart found = cache_.find_part(*message, tools).value_or(FoundPart());
    if (found.corrupt)
      spdlog::warn("a part is corrupt, and will be compiled again");
    parts_reused_ += found.bytes.empty() ? 0 : 1;
    answers += to_frame(found.bytes);
  }
  return answers;
}

} // namespace perch
