#include "daemon/service/worker_call.h"

#include "proto/artifact.h"
#include "proto/frame.h"
#include "proto/reasons.h"
#include "support/environment.h"
#include "support/text.h"

#include <csignal>
#include <cstdio>

namespace perch {
namespace {

constexpr int cannot_load_status = 127; // The dynamic loader's.
constexpr std::size_t longest_error = 4096;

CompileReply failed(std::string_view reason, std::string_view cause) {
  return {.status = CompileStatus::failed,
          .error = one_line(cause.substr(0, longest_error)),
          .reason = std::string(reason)};
}

/// A process raises these by its own doing. Any other signal came from outside.
bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGTRAP || signal == SIGSYS;
}

std::string_view reason_for(const Finished& finished) {
  if (finished.ending == Ending::signalled && !is_crash(finished.code))
    return reasons::killed;
  if (finished.ending == Ending::exited &&
      (finished.code == no_sandbox_status || finished.code == cannot_load_status))
    return reasons::no_worker;
  return reasons::crash;
}

std::string seconds_text(std::chrono::milliseconds time) {
  char text[32];
  std::snprintf(text, sizeof text, "%g s", std::chrono::duration<double>(time).count());
  return text;
}

CompileReply explain_ending(const Finished& finished, const Limits& limits) {
  switch (finished.ending) {
  case Ending::cancelled:
    return {.status = CompileStatus::unavailable,
            .error = "perchd was stopped before the compile ended",
            .reason = std::string(reasons::stopped)};
  case Ending::out_of_time:
    return failed(reasons::time_limit, "the compile passed its time limit of " + seconds_text(limits.time) +
                                           "; raise PERCH_TIME_LIMIT");
  case Ending::out_of_memory:
    return failed(reasons::memory_limit, "the compile passed its memory limit of " +
                                             std::to_string(limits.memory >> 20) +
                                             " MiB; raise PERCH_MEMORY_LIMIT");
  default:
    const std::string first_line =
        finished.errors.substr(0, std::min<std::size_t>(finished.errors.find('\n'), 300));
    return failed(reason_for(finished),
                  "the worker " + describe_ending(finished) + (first_line.empty() ? "" : ": " + first_line));
  }
}

Result<CompileReply> read_reply(std::string_view output) {
  Result<CompileReply> reply = from_frame(output).and_then(decode_reply);
  if (!reply)
    return reply;
  if (reply->status == CompileStatus::failed)
    return failed(reasons::fault, reply->error);
  if (reply->status == CompileStatus::rejected) {
    CompileReply rejection =
        failed(reply->reason == reasons::too_large ? reasons::too_large : reasons::bad_request, reply->error);
    rejection.status = CompileStatus::rejected;
    return rejection;
  }
  if (const Result<Artifact> artifact = decode_artifact(reply->artifact); !artifact)
    return failure(artifact.error());
  return CompileReply{.status = CompileStatus::compiled, .artifact = std::move(reply->artifact)};
}

} // namespace

Command worker_command(const Tools& tools, const SandboxSettings& sandbox, const std::string& scratch) {
  Command command{{tools.worker, "--serve"}, copy_environment()};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty())
      command.arguments.insert(command.arguments.end(), {flag, value});
  };
  // A serving worker searches for nothing, so it uses only the tools that the row will record.
  add("--libdevice", tools.libdevice);
  add("--ptxas", tools.ptxas);
  add("--linker", tools.linker);
  set_variable(*command.environment, "TMPDIR", scratch);
  if (sandbox.mode == SandboxMode::off)
    return command;
  add("--sandbox", name_of(sandbox.mode));
  for (const std::string& path : sandbox.readable)
    add("--sandbox-read", path);
  for (const std::string& path : sandbox.hidden)
    add("--sandbox-hide", path);
  return command;
}

std::string worker_input(const CompileRequest& request, const std::vector<Tuning>& tunings) {
  TuningChange known{.store = tunings};
  for (Tuning& tuning : known.store)
    tuning.function.clear(); // A name from somebody else's program, which no compile needs.
  return to_frame(encode(request)) + to_frame(encode(known));
}

CompileReply reply_of(const Finished& finished, const Limits& limits) {
  if (!finished.succeeded())
    return explain_ending(finished, limits);
  Result<CompileReply> reply = read_reply(finished.output);
  return reply ? std::move(*reply) : failed(reasons::crash, "the worker gave a bad reply: " + reply.error());
}

} // namespace perch
