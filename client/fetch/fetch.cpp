#include "client/fetch/fetch.h"

#include "cache/store.h"
#include "client/fetch/memo.h"
#include "client/guest/process.h"
#include "proto/frame.h"

#include <sys/socket.h>

namespace perch {
namespace {

Result<std::shared_ptr<const Artifact>> decode_and_remember(const std::string& name, std::string_view bytes) {
  return decode_artifact(bytes).map([&](Artifact&& decoded) {
    auto artifact = std::make_shared<const Artifact>(std::move(decoded));
    remember(name, artifact, bytes.size());
    return artifact;
  });
}

Result<std::optional<std::string>> read_cache(const std::string& directory, const Key& key) {
  if (fork_was_untidy())
    return failure("the cache is not read directly, because this process was forked while it was in use");
  const Activity::Ticket ticket = postpone_fork();
  return read_cached_artifact(directory, key);
}

Result<CompileReply> ask_daemon(const DaemonAddress& daemon, const CompileRequest& request,
                                Cancellation& cancellation, Activity::Ticket undelivered) {
  // Exit does not wait for a request that is behind other compiles.
  const Turnstile::Turn turn = courier_turnstile().enter([&] { undelivered.reset(); });
  // A child that inherited the courier's end of the socket would hide the courier's death.
  Activity::Ticket unforked = postpone_fork();
  const Result<Descriptor> courier = start_courier(daemon);
  unforked.reset();
  if (!courier)
    return failure(courier.error());
  if (const Result<> sent = write_frame(courier->get(), encode(request)); !sent)
    return failure("perch-courier did not take the request: " + sent.error());
  undelivered.reset();
  const Result<std::string> frame = cancellation.await_reply(courier->get());
  if (!frame)
    return failure("perch-courier gave no reply: " + frame.error());
  return decode_reply(*frame);
}

} // namespace

void Cancellation::cancel() {
  const auto lock = lock_state();
  cancelled_ = true;
  if (socket_ >= 0)
    shutdown(socket_, SHUT_RDWR);
}

Result<std::string> Cancellation::await_reply(int socket) {
  {
    const auto lock = lock_state();
    if (cancelled_)
      return failure("the module was released");
    socket_ = socket;
  }
  const auto forget = [](int* number) {
    const auto lock = lock_state();
    *number = -1;
  };
  const std::unique_ptr<int, decltype(forget)> watched(&socket_, forget);
  return read_frame(socket);
}

Fetched fetch(const DaemonAddress& daemon, const CompileRequest& request, const Log& log,
              Cancellation& cancellation, Activity::Ticket undelivered,
              const std::function<void()>& on_miss) {
  const Key key = compute_key(request.module, request.options);
  // An artifact from a cache that one client trusts is not for a client of another.
  const std::string name = key + daemon.cache_directory + '\0' + daemon.server;
  if (auto artifact = recall(name))
    return {.status = CompileStatus::cached, .artifact = std::move(artifact), .source = "memo", .key = key};

  // Whatever is wrong with the cache is a miss: the daemon replaces a damaged entry.
  if (const auto stored = read_cache(daemon.cache_directory, key); !stored) {
    log.write(LogLevel::warn, stored.error());
  } else if (*stored) {
    auto artifact = decode_and_remember(name, **stored);
    if (artifact)
      return {
          .status = CompileStatus::cached, .artifact = std::move(*artifact), .source = "cache", .key = key};
    log.write(LogLevel::warn, artifact.error());
  }

  on_miss();
  log.write(LogLevel::debug, "asking the daemon for " + key);
  const Result<CompileReply> reply = ask_daemon(daemon, request, cancellation, std::move(undelivered));
  if (!reply)
    return {.error = reply.error()};
  if (reply->status != CompileStatus::compiled && reply->status != CompileStatus::cached)
    return {.status = reply->status, .error = reply->error};
  auto artifact = decode_and_remember(name, reply->artifact);
  if (!artifact)
    return {.error = artifact.error()};
  return {reply->status, std::move(*artifact), {}, "daemon", reply->compile_microseconds, key};
}

} // namespace perch
