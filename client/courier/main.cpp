// perch-courier. courier.h describes how it is called.
#include "client/courier/errands.h"
#include "proto/frame.h"
#include "support/environment.h"
#include "support/files.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <optional>

namespace perch {
namespace {

/// False once the client has closed its end, or exited.
bool is_reply_wanted() {
  pollfd output{STDOUT_FILENO};
  return poll(&output, 1, 0) <= 0;
}

CompileReply compile_from_input(const DaemonAddress& daemon) {
  const Result<CompileRequest> request = read_frame(STDIN_FILENO).and_then(decode_request);
  if (!request)
    return {.status = CompileStatus::rejected, .error = request.error()};
  return deliver(daemon, *request, is_reply_wanted);
}

TuningReply tune_from_input(const DaemonAddress& daemon) {
  const Result<TuningChange> change = read_frame(STDIN_FILENO).and_then(decode_tuning_change);
  return change ? deliver(daemon, *change) : TuningReply{.error = change.error()};
}

CacheChange change_cache_from_input(const DaemonAddress& daemon, const std::string& verb) {
  const Result<ImportCall> call = read_frame(STDIN_FILENO).and_then(decode_import_call);
  if (!call)
    return {.error = call.error()};
  return verb == "import" ? import_records(daemon, *call) : repair_cache(daemon);
}

/// The encoded reply, or no value if the arguments make no sense.
std::optional<std::string> run(const std::vector<std::string>& arguments) {
  DaemonAddress daemon{.environment = copy_environment()};
  std::string verb = "compile";
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool last = i + 1 == arguments.size();
    if (last)
      verb = arguments[i];
    else if (arguments[i] == "--cache-dir")
      daemon.cache_directory = absolute_path(arguments[++i]);
    else if (arguments[i] == "--server")
      daemon.server = arguments[++i];
    else
      return std::nullopt;
  }
  if (daemon.cache_directory.empty() && daemon.server.empty())
    return std::nullopt;
  if (verb == "compile")
    return encode(compile_from_input(daemon));
  if (verb == "tune")
    return encode(tune_from_input(daemon));
  if (verb == "import" || verb == "repair")
    return encode(change_cache_from_input(daemon, verb));
  if (verb == "status")
    return encode(fetch_status(daemon));
  if (verb == "stop")
    return encode(stop_daemon(daemon));
  if (verb == "clear")
    return encode(clear_cache(daemon));
  return std::nullopt;
}

} // namespace
} // namespace perch

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  const std::optional<std::string> reply = perch::run({argv + 1, argv + argc});
  if (!reply) {
    std::fputs("usage: perch-courier --cache-dir DIRECTORY [--server ADDRESS] "
               "[compile|tune|status|stop|clear|import|repair]\n",
               stderr);
    return 2;
  }
  return perch::write_frame(STDOUT_FILENO, *reply) ? 0 : 1;
}
