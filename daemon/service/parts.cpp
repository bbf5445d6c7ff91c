// Keeps parts for the workers. Each is stored as it arrives, so a compile that is cut off is not all lost.
#include "daemon/service/service.h"
#include "proto/frame.h"
#include "support/text.h"

#include <spdlog/spdlog.h>

namespace perch {
namespace {

/// A scope has no slash, so no key that a worker chooses leads into another.
PartMessage within(const std::string& scope, PartMessage message) {
  message.key.insert(0, scope + "/");
  return message;
}

} // namespace

// A cache that cannot be read or written costs time, and never the compile.
std::string Service::serve_parts(std::string& output, const Provenance& tools, const std::string& scope) {
  std::string answers;
  while (std::optional<PartMessage> message = take_part_message(output)) {
    if (!message->bytes.empty()) {
      ++parts_compiled_;
      if (const Result<> stored = cache_.store_part(within(scope, std::move(*message)), tools); !stored)
        spdlog::debug("{}", one_line(stored.error()));
      continue;
    }
    FoundPart found = cache_.find_part(within("", *message), tools).value_or(FoundPart());
    if (found.bytes.empty() && !scope.empty())
      found = cache_.find_part(within(scope, *message), tools).value_or(FoundPart());
    if (found.corrupt)
      spdlog::warn("a part is corrupt, and will be compiled again");
    parts_reused_ += found.bytes.empty() ? 0 : 1;
    answers += to_frame(found.bytes);
  }
  return answers;
}

} // namespace perch
