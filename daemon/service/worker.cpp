#include "daemon/service/worker.h"

#include "daemon/service/crashes.h"
#include "daemon/service/worker_call.h"
#include "proto/frame.h"
#include "proto/opencl_target.h"
#include "proto/part.h"
#include "proto/reasons.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/text.h"
#include "support/toolchain.h"

#include <spdlog/spdlog.h>
#include <sys/statvfs.h>

namespace perch {
namespace {

constexpr std::uint64_t ample_scratch = 64 << 20;

CompileReply no_worker(std::string_view cause) {
  return {
      .status = CompileStatus::failed, .error = one_line(cause), .reason = std::string(reasons::no_worker)};
}

/// A disk that has filled must not stop compiles.
Result<TemporaryFolder> make_scratch(const std::string& usual) {
  for (const std::string& parent : {usual, variable("TMPDIR", "/tmp"), std::string("/dev/shm")})
    if (struct statvfs disk{};
        statvfs(parent.c_str(), &disk) == 0 && disk.f_bavail * disk.f_frsize >= ample_scratch)
      if (Result<TemporaryFolder> folder = TemporaryFolder::create(parent))
        return folder;
  return TemporaryFolder::create(usual);
}

bool is_worth_replaying(const CompileReply& reply) {
  return reply.reason == reasons::crash || reply.reason == reasons::time_limit ||
         reply.reason == reasons::memory_limit;
}

void add_reproducer(CompileReply& reply, const WorkerSettings& settings, const Tools& tools,
                    const CompileRequest& request, const std::vector<Tuning>& tunings) {
  const Result<std::string> command = keep_reproducer(
      settings.crashes,
      {PERCH_VERSION, reply.error, record_tool(tools.worker), record_tool(tools.libdevice),
       record_tool(tools.ptxas), record_tool(tools.linker),
       static_cast<std::uint64_t>(settings.time_limit.count()), settings.memory_limit, tunings, request});
  if (command)
    reply.error += "; to reproduce it, run " + one_line(*command);
  else
    spdlog::warn("no reproducer was kept: {}", one_line(command.error()));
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
  const Result<TemporaryFolder> scratch = make_scratch(settings.scratch);
  if (!scratch)
    return no_worker(scratch.error());

  const auto start = std::chrono::steady_clock::now();
  const Limits limits{.time = settings.time_limit,
                      .memory = settings.memory_limit,
                      .output = largest_reply,
                      .cancel = &cancel,
                      .own_group = true,
                      .idle = settings.idle,
                      .nice = settings.nice};
  const Result<Finished> finished =
      run_program(worker_command(tools, settings.sandbox, scratch->path()),
                  worker_input(request, tunings) + to_frame(parts_offer), limits, serve_parts);
  if (!finished)
    return no_worker(finished.error());
  if (!finished->errors.empty())
    spdlog::warn("the worker said: {}", one_line(finished->errors.substr(0, 4096)));

  CompileReply reply = reply_of(*finished, limits);
  if (reply.status == CompileStatus::compiled)
    reply.compile_microseconds = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  else if (is_worth_replaying(reply) && !settings.crashes.empty())
    add_reproducer(reply, settings, tools, request, tunings);
  return reply;
}

} // namespace perch
