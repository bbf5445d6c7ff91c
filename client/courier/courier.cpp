#include "client/courier/courier.h"

#include "proto/frame.h"
#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/process.h"

#include <unistd.h>

#include <algorithm>

namespace perch {

DaemonAddress daemon_address_from_environment() {
  return {default_cache_directory(), variable("PERCH_SERVER"), copy_environment()};
}

Result<Descriptor> start_courier(const DaemonAddress& daemon, const std::string& verb) {
  Command command{{program_folder() + "/perch-courier", "--cache-dir", absolute_path(daemon.cache_directory)},
                  daemon.environment};
  // The courier runs in /, so the paths that it and the daemon are given are made absolute here.
  if (std::string server = daemon.server; !server.empty()) {
    if (server.starts_with("unix:"))
      server = "unix:" + absolute_path(server.substr(5));
    command.arguments.insert(command.arguments.end(), {"--server", server});
  }
  command.arguments.push_back(verb);
  for (std::string& entry : *command.environment)
    for (const std::string_view name : {"PERCH_CONFIG=", "PERCH_WORKER=", "PERCH_PTXAS=", "PERCH_LINKER=",
                                        "PERCH_TLS_CA=", "PERCH_TLS_CERT=", "PERCH_TLS_KEY=",
                                        "PERCH_TOKEN_FILE=", "PERCH_KEY_FILE=", "PERCH_REDIS_PASSWORD_FILE="})
      if (entry.starts_with(name) && entry.substr(name.size()) != "none")
        entry = std::string(name) + absolute_path(entry.substr(name.size()));
  // The courier will have a session of its own.
  if (std::ranges::none_of(daemon.environment,
                           [named = std::string(client_variable) + "="](const std::string& entry) {
                             return entry.starts_with(named) && entry != named;
                           }))
    set_variable(*command.environment, client_variable, "session:" + std::to_string(getsid(0)));
  // What was preloaded into the host, such as a profiler or another protobuf, is not meant for these.
  set_variable(*command.environment, "LD_PRELOAD", "");

  auto ends = socket_pair();
  if (!ends)
    return failure(ends.error());
  if (auto started = start_detached(command, ends->second.get()); !started)
    return failure(started.error());
  return std::move(ends->first);
}

CompileReply compile_through_courier(const DaemonAddress& daemon, const CompileRequest& request) {
  const auto unavailable = [](std::string cause) { return CompileReply{.error = std::move(cause)}; };
  const Result<Descriptor> courier = start_courier(daemon);
  if (!courier)
    return unavailable(courier.error());
  if (auto sent = write_frame(courier->get(), encode(request)); !sent)
    return unavailable("perch-courier did not take the request: " + sent.error());
  const Result<std::string> frame = read_frame(courier->get());
  if (!frame)
    return unavailable("perch-courier gave no reply: " + frame.error());
  Result<CompileReply> reply = decode_reply(*frame);
  return reply ? std::move(*reply) : unavailable(reply.error());
}

Result<Descriptor> send_tuning_change(const DaemonAddress& daemon, const TuningChange& change) {
  Result<Descriptor> courier = start_courier(daemon, "tune");
  if (!courier)
    return courier;
  if (const Result<> sent = write_frame(courier->get(), encode(change)); !sent)
    return failure("perch-courier did not take the request: " + sent.error());
  return courier;
}

Result<TuningReply> receive_tuning_reply(const Descriptor& courier) {
  const Result<std::string> frame = read_frame(courier.get());
  if (!frame)
    return failure("perch-courier gave no reply: " + frame.error());
  Result<TuningReply> reply = decode_tuning_reply(*frame);
  if (reply && !reply->error.empty())
    return failure(reply->error);
  return reply;
}

Result<ControlReply> control_through_courier(const DaemonAddress& daemon, const std::string& verb) {
  const Result<Descriptor> courier = start_courier(daemon, verb);
  if (!courier)
    return failure(courier.error());
  const Result<std::string> frame = read_frame(courier->get());
  if (!frame)
    return failure("perch-courier gave no reply: " + frame.error());
  Result<ControlReply> reply = decode_control_reply(*frame);
  if (reply && !reply->error.empty())
    return failure(reply->error);
  return reply;
}

} // namespace perch
