#include "cli/fetch.h"

#include "cache/store.h"
#include "client/courier/courier.h"
#include "support/environment.h"
#include "support/files.h"

namespace perch::cli {

Result<CompileRequest> read_request(ModuleRequest request) {
  if (const Result<> checked = check_compile_variables(); !checked)
    return failure(checked.error());
  if (const Result<> applied = request.choices.apply(request.options); !applied)
    return failure(applied.error());
  Result<std::string> module = request.path == "-" ? read_standard_input() : read_file(request.path);
  if (!module)
    return failure(module.error());
  return CompileRequest{std::move(*module), std::move(request.options)};
}

Result<Fetched> fetch(const ModuleRequest& request) {
  const Result<CompileRequest> whole = read_request(request);
  if (!whole)
    return failure(whole.error());
  const Key key = compute_key(whole->module, whole->options);
  const DaemonAddress daemon = daemon_address_from_environment();

  // Whatever is wrong with the cache, the daemon repairs it or the courier names it.
  CompileReply reply;
  if (auto stored = read_cached_artifact(daemon.cache_directory, key); stored && *stored)
    reply = {.status = CompileStatus::cached, .artifact = std::move(**stored)};
  else
    reply = compile_through_courier(daemon, *whole);
  if (reply.status == CompileStatus::unavailable)
    return failure(reply.error);
  if (reply.status == CompileStatus::rejected || reply.status == CompileStatus::failed)
    return failure((request.path == "-" ? "standard input" : request.path) + ": " + reply.error);

  Result<Artifact> artifact = decode_artifact(reply.artifact);
  if (!artifact)
    return failure(artifact.error());
  return Fetched{key, reply.status == CompileStatus::cached, std::move(reply.artifact), std::move(*artifact)};
}

} // namespace perch::cli
