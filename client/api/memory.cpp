// The C API for memory on the GPU.
#include "client/api/client.h"
#include "client/api/error.h"
#include "client/runtime/kept.h"

using namespace perch;

namespace {

/// Runs `work` on the bytes, unless they cannot exist.
perch_status with_bytes(const char* function, const void* address, size_t size, const auto& work) {
  return entry([&] {
    const auto begin = reinterpret_cast<std::uintptr_t>(address);
    if (!address && size > 0)
      return null_argument(function);
    if (size > UINTPTR_MAX - begin || size > PTRDIFF_MAX)
      return fail(PERCH_INVALID_ARGUMENT,
                  std::string(function) + " was given a range past the end of memory");
    return work(Hull{begin, begin + size});
  });
}

perch_status fail_to_keep(const KeepFailure& failure) {
  switch (failure.kind) {
  case KeepError::invalid:
    return fail(PERCH_INVALID_ARGUMENT, failure.message);
  case KeepError::unavailable:
    return fail(PERCH_UNAVAILABLE, failure.message);
  case KeepError::lost:
    break;
  }
  return fail(PERCH_DATA_LOST, failure.message);
}

} // namespace

perch_status perch_keep(perch_client* client, const void* address, size_t size) {
  return with_bytes("perch_keep", address, size, [&](Hull bytes) {
    if (!client)
      return null_argument("perch_keep");
    if (size == 0)
      return PERCH_UNCHANGED;
    if (has_pending_module(*client))
      return PERCH_PENDING;
    const Policy& policy = client->settings->policy;
    const bool gpu_wanted = !client->settings->disabled && policy.device != DeviceChoice::cpu;
    const auto kept = keep(policy, gpu_wanted, bytes);
    return !kept ? fail_to_keep(kept.error()) : *kept ? PERCH_OK : PERCH_UNCHANGED;
  });
}

perch_status perch_changed(const void* address, size_t size) {
  return with_bytes("perch_changed", address, size, [](Hull bytes) {
    note_changed(bytes);
    return PERCH_OK;
  });
}

perch_status perch_fetch(void* address, size_t size) {
  return with_bytes("perch_fetch", address, size, [](Hull bytes) {
    const Result<> fetched = fetch_kept(bytes);
    return fetched ? PERCH_OK : fail(PERCH_DATA_LOST, fetched.error());
  });
}

perch_status perch_unkeep(const void* address) {
  return entry([&] {
    const auto done = unkeep(reinterpret_cast<std::uintptr_t>(address));
    return done ? PERCH_OK : fail_to_keep(done.error());
  });
}

perch_status perch_check(void) {
  return entry([] {
    const std::optional<std::string> failure = take_failure();
    return failure ? fail(PERCH_DATA_LOST, *failure) : PERCH_OK;
  });
}

perch_status perch_trim(perch_client* client) {
  return entry([&] {
    if (!client)
      return null_argument("perch_trim");
    trim_device(*client);
    return PERCH_OK;
  });
}
