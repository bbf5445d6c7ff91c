// The C API's prefetching.
#include "client/api/client.h"
#include "client/api/error.h"
#include "client/api/module_options.h"
#include "client/prefetch/queue.h"
#include "support/files.h"

#include <algorithm>

using namespace perch;

namespace {

constexpr std::chrono::milliseconds longest_wait = std::chrono::years(100);

std::shared_ptr<PrefetchQueue> queue_of(Client& client) {
  const auto lock = lock_state();
  if (!client.prefetches || client.prefetches->fork_depth != fork_depth())
    client.prefetches = std::make_shared<PrefetchQueue>(client.settings);
  return client.prefetches;
}

perch_status add(Client& client, Prefetch prefetch) {
  if (client.settings->disabled)
    return fail(PERCH_UNAVAILABLE, "Perch is disabled");
  return add_prefetch(queue_of(client), std::move(prefetch))
             ? PERCH_OK
             : fail(PERCH_SYSTEM_ERROR, "cannot start a thread");
}

} // namespace

perch_status perch_prefetch(perch_client* client, const char* path) {
  return entry(
      [&] { return client && path ? add(*client, {absolute_path(path)}) : null_argument("perch_prefetch"); });
}

perch_status perch_prefetch_module(perch_client* client, const void* ir, size_t size,
                                   const perch_module_options* options) {
  return entry([&] {
    if (!client || (!ir && size > 0))
      return null_argument("perch_prefetch_module");
    const Result<perch_module_options> own = read_module_options(options);
    if (!own)
      return fail(PERCH_INVALID_ARGUMENT, own.error());
    Result<CompileOptions> compile = compile_options_for(*client->settings, *own);
    if (!compile)
      return fail(PERCH_INVALID_ARGUMENT, compile.error());
    return add(*client, {own->name ? own->name : "",
                         CompileRequest{{static_cast<const char*>(ir), size}, std::move(*compile)}});
  });
}

perch_status perch_prefetch_wait(perch_client* client, int64_t milliseconds, perch_prefetch_counts* counts) {
  return entry([&] {
    if (!client)
      return null_argument("perch_prefetch_wait");
    const std::shared_ptr<PrefetchQueue> queue = queue_of(*client);
    const std::chrono::milliseconds limit(milliseconds);
    const bool done = wait_while(
        queue->busy, 1, Clock::now() + (milliseconds < 0 ? longest_wait : std::min(limit, longest_wait)));

    auto lock = lock_state();
    if (counts)
      *counts = queue->counts;
    if (!done)
      return PERCH_PENDING;
    const std::optional<CompileReply> failed = std::exchange(queue->first_failure, std::nullopt);
    lock.unlock();
    if (!failed)
      return PERCH_OK;
    return fail(failed->status == CompileStatus::rejected ? PERCH_REJECTED : PERCH_UNAVAILABLE,
                failed->error);
  });
}
