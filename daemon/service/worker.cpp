#include "daemon/service/worker.h"

#include "proto/artifact.h"
#include "proto/frame.h"
#include "proto/opencl_target.h"
#include "proto/part.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "support/toolchain.h"

#include <spdlog/spdlog.h>

namespace perch {
namespace {

constexpr std::uint64_t largest_reply = 1 << 29;

CompileReply failed(std::string_view cause) {
  return {.status = CompileStatus::failed, .error = one_line(cause)};
}

Command command_for(const Tools& tools, const std::string& scratch) {
  // A serving worker searches for nothing, so it uses only the tools that the row will record.
  Command command{{tools.worker, "--serve"}, copy_environment()};
  for (const auto& [flag, path] :
       {std::pair{"--libdevice", tools.libdevice}, {"--ptxas", tools.ptxas}, {"--linker", tools.linker}})
    if (!path.empty())
      command.arguments.insert(command.arguments.end(), {flag, path});
  set_variable(*command.environment, "TMPDIR", scratch);
  return command;
}

CompileReply explain_ending(const Finished& finished, const WorkerSettings& settings) {
  switch (finished.ending) {
  case Ending::cancelled:
    return {.status = CompileStatus::unavailable, .error = "perchd was stopped before the compile ended"};
  case Ending::out_of_time:
    return failed(fmt::format("the compile passed its time limit of {:g} s; raise PERCH_TIME_LIMIT",
                              std::chrono::duration<double>(settings.time_limit).count()));
  case Ending::out_of_memory:
    return failed(fmt::format("the compile passed its memory limit of {} MiB; raise PERCH_MEMORY_LIMIT",
                              settings.memory_limit >> 20));
  default:
    const std::string first_line =
        finished.errors.substr(0, std::min<std::size_t>(finished.errors.find('\n'), 300));
    return failed("the worker " + describe_ending(finished) + (first_line.empty() ? "" : ": " + first_line));
  }
}

Result<CompileReply> read_reply(std::string_view output) {
  const Result<std::string_view> frame = from_frame(output);
  if (!frame)
    return failure(frame.error());
  Result<CompileReply> reply = decode_reply(*frame);
  if (!reply)
    return reply;
  if (reply->status == CompileStatus::rejected || reply->status == CompileStatus::failed)
    return CompileReply{.status = reply->status, .error = one_line(reply->error)};
  if (const Result<Artifact> artifact = decode_artifact(reply->artifact); !artifact)
    return failure(artifact.error());
  return CompileReply{.status = CompileStatus::compiled, .artifact = std::move(reply->artifact)};
}

} // namespace

Tools find_tools(const WorkerSettings& settings, const CompileOptions& options) {
  if (opencl_target(options.gpu_arch))
    return {.worker = settings.program, .linker = find_linker(settings.linker)};
  return {settings.program,
          find_libdevice(options.libdevice.empty() ? settings.libdevice : options.libdevice),
          options.embed ? "" : find_ptxas(settings.ptxas), find_linker(settings.linker)};
}

Provenance provenance_of(const Tools& tools, const CompileOptions& options) {
  if (opencl_target(options.gpu_arch))
    return {stamp_of(tools.worker), unwanted_tool, unwanted_tool, stamp_of(tools.linker)};
  return {stamp_of(tools.worker), options.libdevice == "none" ? unwanted_tool : stamp_of(tools.libdevice),
          options.embed ? unwanted_tool : stamp_of(tools.ptxas), stamp_of(tools.linker)};
}

CompileReply run_worker(const WorkerSettings& settings, const Tools& tools, const CompileRequest& request,
                        const std::vector<Tuning>& tunings, const Responder& serve_parts,
                        const std::atomic<bool>& cancel) {
  const Result<TemporaryFolder> scratch = TemporaryFolder::create(settings.scratch);
  if (!scratch)
    return failed(scratch.error());

  const auto start = std::chrono::steady_clock::now();
  const Result<Finished> finished = run_program(
      command_for(tools, scratch->path()),
      to_frame(encode(request)) + to_frame(encode(TuningChange{.store = tunings})) + to_frame(parts_offer),
      {.time = settings.time_limit,
       .memory = settings.memory_limit,
       .output = largest_reply,
       .cancel = &cancel,
       .own_group = true,
       .idle = settings.idle},
      serve_parts);
  if (!finished)
    return failed(finished.error());
  if (!finished->errors.empty())
    spdlog::warn("the worker said: {}", one_line(finished->errors.substr(0, 4096)));
  if (!finished->succeeded())
    return explain_ending(*finished, settings);

  Result<CompileReply> reply = read_reply(finished->output);
  if (!reply)
    return failed("the worker gave a bad reply: " + reply.error());
  reply->compile_microseconds = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  return std::move(*reply);
}

} // namespace perch
