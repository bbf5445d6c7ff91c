// One request to a courier and its reply, in steps that never wait.
#pragma once

#include "client/courier/courier.h"

#include <poll.h>

#include <optional>

namespace perch {

class Exchange {
public:
  static Result<Exchange> start(const DaemonAddress& daemon, const CompileRequest& request);

  /// What the next step needs.
  pollfd awaited() const;

  /// From then on the compile takes place, whatever becomes of this process.
  bool is_delivered() const { return request_.empty(); }

  /// Sends and receives what it can. No value until the exchange is over.
  std::optional<Result<CompileReply>> advance();

private:
  Descriptor socket_;
  std::string request_; // Both are frames.
  std::string reply_;
  std::size_t sent_ = 0;
};

} // namespace perch
