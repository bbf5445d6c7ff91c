#include "cache/inventory.h"
#include "cli/commands.h"
#include "cli/finding.h"
#include "cli/format.h"
#include "client/courier/courier.h"
#include "daemon/service/worker_call.h"
#include "proto/frame.h"
#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "support/toolchain.h"

#include <unistd.h>

#include <algorithm>

namespace perch::cli {
namespace {

constexpr const char* trial_module = R"(
define void @fill(ptr %array, i64 %count) {
entry:
  %any = icmp sgt i64 %count, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %element = getelementptr inbounds i64, ptr %array, i64 %i
  store i64 %i, ptr %element
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
})";

Finding check_cache(const std::string& directory) {
  const Result<CacheTotals> totals = read_totals(directory);
  if (!totals)
    return {"cache", Health::broken, totals.error(),
            "correct that, run perch cache clear, or set PERCH_CACHE_DIR to a new directory"};
  std::string existing = directory;
  while (access(existing.c_str(), F_OK) != 0 && parent_path(existing) != existing)
    existing = parent_path(existing);
  if (!is_service_directory(directory) && access(existing.c_str(), W_OK | X_OK) != 0)
    return {"cache", errno == EROFS || existing == directory ? Health::missing : Health::broken,
            "cannot write to " + existing + ", so nothing new is kept",
            "set PERCH_CACHE_DIR to a directory of yours"};
  return {"cache", Health::ok, directory + ", " + count_of(totals->artifacts, "artifact")};
}

bool is_remote(const DaemonAddress& daemon) {
  return !daemon.server.empty() && !daemon.server.starts_with("unix:");
}

Finding check_daemon(const DaemonAddress& daemon, const Result<ControlReply>& reply) {
  if (!reply)
    return {"daemon", Health::broken, reply.error(),
            is_remote(daemon) ? "check PERCH_SERVER and its credentials"
                              : "its log is " + daemon.cache_directory + "/perchd.log"};
  if (reply->running)
    return {"daemon", Health::ok, "running as process " + std::to_string(reply->status.process)};
  const Result<Finished> tried = run_program({{program_folder() + "/perchd", "--version"}});
  if (!tried || !tried->succeeded())
    return {"daemon", Health::broken, tried ? "perchd " + describe_ending(*tried) : tried.error(),
            "build or install Perch again"};
  return {"daemon", Health::ok, "not running; the next miss starts it"};
}

Result<Artifact> trial_compile(const DaemonStatus& tools) {
  const Result<TemporaryFolder> scratch = TemporaryFolder::create();
  if (!scratch)
    return failure(scratch.error());
  SandboxSettings sandbox = sandbox_from_environment().value_or(SandboxSettings());
  sandbox.mode = parse_sandbox_mode(tools.sandbox).value_or(sandbox.mode);
  const Command command =
      worker_command({tools.worker, "", tools.ptxas, tools.linker}, sandbox, scratch->path());
  CompileRequest request{trial_module, compile_options_from_environment()};
  request.options.force = true;
  request.options.libdevice = "none";
  const Result<Finished> finished =
      run_program(command, to_frame(encode(request)), {.time = std::chrono::seconds(30)});
  if (!finished)
    return failure(finished.error());
  if (!finished->succeeded())
    return failure("it " + describe_ending(*finished) + ": " + finished->errors.substr(0, 200));
  const Result<CompileReply> reply = from_frame(finished->output).and_then(decode_reply);
  if (!reply || reply->status != CompileStatus::compiled)
    return failure(reply ? reply->error : reply.error());
  return decode_artifact(reply->artifact);
}

Finding check_worker(const DaemonStatus& tools) {
  const Result<Artifact> artifact = trial_compile(tools);
  const char* advice = "check the tools below and the PERCH_* variables, or build or install Perch again";
  if (!artifact)
    return {"worker", Health::broken, "a trial compile failed: " + artifact.error(), advice};
  if (artifact->regions.empty())
    return {"worker", Health::broken,
            "a trial loop was not offloaded" +
                (artifact->remarks.empty() ? "" : ": " + artifact->remarks.front().message),
            advice};
  return {"worker", Health::ok, tools.worker + " compiled a trial loop"};
}

/// Where the worker is on another machine. No cache may answer, so the module is a new one each time.
Finding check_remote_worker(const DaemonAddress& daemon, const std::string& local_worker) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  CompileRequest request{"; " + std::to_string(now) + trial_module, compile_options_from_environment()};
  request.options.force = true;
  const CompileReply reply = compile_through_courier(daemon, request);
  if (const Result<Artifact> artifact = decode_artifact(reply.artifact);
      artifact && !artifact->regions.empty())
    return {"worker", Health::ok, "another machine compiled a trial loop"};
  const std::string absence = is_remote(daemon) ? "" : "there is none at " + local_worker + ", and ";
  return {"worker", Health::broken,
          absence + (reply.error.empty() ? "a trial loop was not offloaded"
                                         : "a trial compile failed: " + reply.error),
          "install perch-worker or check PERCH_WORKER, or else check the server or the upstreams"};
}

/// What a running daemon found counts, since it is the one that compiles.
DaemonStatus tools_in_use(const Result<ControlReply>& reply) {
  DaemonStatus tools{.worker = absolute_path(variable("PERCH_WORKER", program_folder() + "/perch-worker")),
                     .libdevice = find_libdevice(),
                     .ptxas = find_ptxas(),
                     .linker = find_linker()};
  if (!reply || !reply->running)
    return tools;
  DaemonStatus daemons = reply->status;
  if (!variable("PERCH_LIBDEVICE").empty()) // This one travels in each request.
    daemons.libdevice = tools.libdevice;
  return daemons;
}

Finding check_tool(const char* name, const std::string& path, const char* chooser, Health if_missing,
                   const std::string& effect, const std::string& remedy) {
  if (!path.empty())
    return {name, Health::ok, path};
  const std::string choice = variable(chooser);
  if (choice.empty())
    return {name, if_missing, "not found, so " + effect,
            remedy + ", or set " + chooser + " and run perch stop"};
  return {name, if_missing, std::string(chooser) + " is '" + choice + "', so " + effect,
          std::string("unset ") + chooser + " or make it the file's path, and run perch stop"};
}

void print_finding(const Finding& finding) {
  std::string line = finding.health == Health::ok        ? "ok"
                     : finding.health == Health::missing ? "missing"
                                                         : "BROKEN";
  line.resize(9, ' ');
  line += finding.subject;
  line.resize(20, ' ');
  print(line + one_line(finding.detail) + "\n");
  if (!finding.advice.empty())
    print(std::string(20, ' ') + "-> " + one_line(finding.advice) + "\n");
}

} // namespace

Result<> doctor() {
  const DaemonAddress daemon = daemon_address_from_environment();
  const Result<ControlReply> reply = control_through_courier(daemon, "status");
  const DaemonStatus tools = tools_in_use(reply);
  const std::string toolkit = "install a CUDA toolkit";
  std::vector<Finding> findings{check_cache(daemon.cache_directory), check_daemon(daemon, reply)};
  // A remote daemon's paths are of its machine, and must not be run here.
  const bool compiles_here = !is_remote(daemon) && access(tools.worker.c_str(), X_OK) == 0;
  findings.push_back(compiles_here ? check_worker(tools) : check_remote_worker(daemon, tools.worker));
  findings.push_back(check_sandbox(reply && reply->running ? &reply->status : nullptr));
  if (compiles_here)
    findings.push_back(check_tool("linker", tools.linker, "PERCH_LINKER", Health::broken,
                                  "nothing can be offloaded", "install binutils or lld"));
  const GpuChoice choice = choose_gpu();
  if (choice.api == gpu::Api::cuda && compiles_here) {
    findings.push_back(check_tool("ptxas", tools.ptxas, "PERCH_PTXAS", Health::missing,
                                  "kernels are checked and assembled only by the driver", toolkit));
    findings.push_back(check_tool("libdevice", tools.libdevice, "PERCH_LIBDEVICE", Health::missing,
                                  "loops that call sin, exp and the like stay on the CPU", toolkit));
  }
  if (choice.api == gpu::Api::cuda)
    std::ranges::move(check_cuda(choice), std::back_inserter(findings));
  std::ranges::move(check_opencl(choice), std::back_inserter(findings));

  std::string broken;
  for (const Finding& finding : findings) {
    print_finding(finding);
    if (finding.health == Health::broken)
      broken += (broken.empty() ? "" : ", ") + finding.subject;
  }
  if (!broken.empty())
    return failure("programs will run on the CPU until these are repaired: " + broken);
  return {};
}

} // namespace perch::cli
