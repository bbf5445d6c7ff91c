#include "cli/commands.h"
#include "cli/format.h"
#include "client/courier/courier.h"

namespace perch::cli {

Result<> stop() {
  const Result<ControlReply> reply = control_through_courier(daemon_address_from_environment(), "stop");
  if (!reply)
    return failure(reply.error());
  print(reply->running ? "perchd has stopped\n" : "perchd is not running\n");
  return {};
}

} // namespace perch::cli
