#include "hosts/cc/plugin/offload.h"

#include "cache/key.h"
#include "cache/store.h"
#include "client/courier/courier.h"
#include "hosts/cc/channel.h"
#include "hosts/cc/plugin/remarks.h"
#include "hosts/cc/plugin/replacement.h"
#include "hosts/cc/plugin/survey.h"
#include "hosts/cc/settings.h"
#include "support/environment.h"
#include "support/text.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>

#include <unistd.h>

using namespace llvm;

namespace perch::cc {
namespace {

CompileReply ask(const Module& module, CompileOptions options, bool prefetch) {
  CompileRequest request{.options = std::move(options), .prefetch = prefetch};
  raw_string_ostream stream(request.module);
  WriteBitcodeToFile(module, stream);
  // Whatever is wrong with the cache, the daemon repairs it or the courier names it.
  const DaemonAddress daemon = daemon_address_from_environment();
  if (auto stored =
          read_cached_artifact(daemon.cache_directory, compute_key(request.module, request.options));
      stored && *stored)
    return {.status = CompileStatus::cached, .artifact = std::move(**stored)};
  return compile_through_courier(daemon, request);
}

bool has_artifact(const CompileReply& reply) {
  return reply.status == CompileStatus::compiled || reply.status == CompileStatus::cached;
}

/// "gemm.c: ". flang gives every module the same name, which tells the user nothing.
std::string about(const Module& module) {
  return module.getSourceFileName() == "FIRModule" ? "" : module.getSourceFileName() + ": ";
}

void fail(const Module& module, const std::string& cause) {
  module.getContext().emitError("perch: " + one_line(about(module) + cause));
}

/// This bypasses the compiler's own warnings, since -Werror must not make a build depend on the daemon.
void warn(const std::string& text) {
  errs() << "perch: warning: " + one_line(text) + "\n";
}

void give_up(const Module& module, const Settings& settings, const CompileReply& reply) {
  if (settings.strict)
    fail(module, reply.error);
  else if (reply.status != CompileStatus::unavailable)
    warn(about(module) + reply.error + "; its loops are not offloaded");
  else if (claim_warning())
    warn(reply.error + "; loops are not offloaded");
}

/// Tells of what could make the same command give other bytes on another day.
void check_repeatable(const Module& module, const Settings& settings, const Artifact& artifact) {
  const std::string late = "a time limit cut the compile short, so another build may give other code";
  if (artifact.cut_short && settings.strict)
    fail(module, late);
  else if (artifact.cut_short)
    warn(about(module) + late);
  if (settings.strict && settings.options.libdevice.empty() &&
      any_of(artifact.remarks, [](const Remark& remark) { return remark.reason == "no libdevice"; }))
    fail(module, "a nest needs libdevice, and none was found; give --perch-libdevice=PATH or =none");
}

[[noreturn]] void end_prefetch(const Module& module, const Settings& settings, const Survey& found) {
  const bool asks = found.has_loops && found.obstacle.empty();
  const CompileReply reply = asks ? ask(module, settings.options, true) : CompileReply();
  const bool failed = asks && !has_artifact(reply);
  if (failed)
    errs() << one_line(reply.error) << '\n';
  else
    outs() << (!asks ? "none\n" : reply.status == CompileStatus::cached ? "cached\n" : "compiled\n");
  outs().flush();
  _exit(failed ? EXIT_FAILURE : EXIT_SUCCESS);
}

} // namespace

std::unique_ptr<Module> offload(Module& module) {
  const Survey found = survey(module);
  const bool prefetch = variable_is_on(prefetch_variable);
  if (!found.has_loops && !prefetch)
    return nullptr;
  Result<Settings> settings = read_settings();
  if (!settings)
    return fail(module, settings.error()), nullptr;
  settings->options.cpu_level = found.cpu_level;
  if (prefetch)
    end_prefetch(module, *settings, found);
  if (!found.obstacle.empty())
    return emit_obstacle(module, found.obstacle), nullptr;

  const CompileReply reply = ask(module, settings->options, false);
  if (!has_artifact(reply))
    return give_up(module, *settings, reply), nullptr;
  Result<std::unique_ptr<Module>> replacement =
      decode_artifact(reply.artifact).and_then([&](const Artifact& artifact) {
        emit_remarks(module, artifact.remarks);
        check_repeatable(module, *settings, artifact);
        return read_replacement(module, artifact);
      });
  if (!replacement)
    return give_up(module, *settings, {.status = CompileStatus::failed, .error = replacement.error()}),
           nullptr;
  return std::move(*replacement);
}

} // namespace perch::cc
