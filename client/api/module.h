// A module's life: pending, then ready or not, and at some point released.
#pragma once

#include "client/api/settings.h"
#include "client/fetch/instance.h"
#include "client/guest/process.h"
#include "perch/perch.h"

namespace perch {

namespace kernels {
struct State;
} // namespace kernels

/// How a module stopped being pending.
struct Resolution {
  perch_status status = PERCH_UNAVAILABLE;
  std::string error;
  InstancePointer instance; // Set if all went well.
  bool compiled = false;    // Rather than found.
  const char* source = "";
  std::string key;
  std::chrono::microseconds fetch_time{};
  std::chrono::microseconds compile_time{};
  std::chrono::microseconds load_time{};
};

} // namespace perch

/// Shared by its client and, while it is pending, its thread.
struct perch_module : std::enable_shared_from_this<perch_module> {
  perch_client* client = nullptr;
  std::shared_ptr<const perch::Settings> settings;
  std::string name;
  perch_resolver resolve = nullptr;
  perch_callback on_ready = nullptr;
  perch_miss_callback on_miss = nullptr;
  void* context = nullptr;
  const std::uint32_t fork_depth = perch::fork_depth(); // A child has none of its parent's threads.

  perch::Resolution resolution; // Never changes once `published`.
  std::atomic<bool> published = false;
  perch::Word settled = 0; // The callback has returned, too.

  std::shared_ptr<perch::kernels::State> hand_written; // Set once, under lock_state.

  std::atomic<bool> retired = false;
  bool released = false; // Under lock_state, as is the start of each call to the host.
  perch::Activity host_calls;
  std::atomic<pthread_t> host_caller{}; // The thread that is in one.

  /// In the stand-in that the report file keeps of a module that is gone: the JSON of each region.
  std::vector<std::string> past_regions;
  std::vector<std::string> past_kernels; // Likewise, of each hand-written kernel.
};

namespace perch {

using Module = perch_module;

/// False if no thread could be started.
bool fetch_in_background(const std::shared_ptr<Module>& module, CompileRequest request);

/// Binds on this thread. The callback runs only on success.
void load_from_bytes(Module& module, std::string_view bytes);

/// Null while it is pending. In a forked child, a module that was pending is unavailable.
const Resolution* resolution_of(const Module& module);

/// PERCH_PENDING or the resolution's status, with this thread's last error set to match.
perch_status status_of(const Module& module);

perch_status wait_for(const Module& module, std::int64_t milliseconds);
perch_status look_up(const Module& module, std::string_view name, perch_function& function);

/// Whether it has not been released.
bool is_wanted(const Module& module);

/// Afterwards the host is neither in a call from this module, nor will be.
void stop_calling_host(Module& module);

} // namespace perch
