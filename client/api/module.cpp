#include "client/api/module.h"

#include "client/api/error.h"
#include "client/fetch/cache_visit.h"
#include "client/fetch/desk.h"
#include "client/guest/shield.h"

namespace perch {
namespace {

constexpr std::chrono::hours longest_wait{24 * 365 * 100}; // Any longer would overflow the clock.

std::chrono::microseconds since(Clock::time_point start) {
  return std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - start);
}

bool is_orphan(const Module& module) {
  return module.fork_depth != fork_depth();
}

bool is_calling_host(const Module& module) {
  return module.host_caller == pthread_self();
}

/// False if the host no longer takes calls, or threw.
bool call_host(Module& module, const auto& call) {
  auto lock = lock_state();
  if (module.released || is_exiting())
    return false;
  const Activity::Ticket ticket = module.host_calls.enter();
  lock.unlock();
  const Absence absence;
  module.host_caller = pthread_self();
  const bool returned = shielded([&] { return call(), true; }, [] { return false; });
  module.host_caller = pthread_t{};
  return returned;
}

Resolution bind(Module& module, Fetched fetched, Clock::time_point start) {
  Resolution resolution{.status =
                            fetched.status == CompileStatus::rejected ? PERCH_REJECTED : PERCH_UNAVAILABLE,
                        .error = std::move(fetched.error),
                        .compiled = fetched.status == CompileStatus::compiled,
                        .source = fetched.source,
                        .key = fetched.key,
                        .fetch_time = since(start),
                        .compile_time = std::chrono::microseconds(fetched.compile_microseconds)};
  if (!fetched.artifact || !is_wanted(module))
    return resolution;
  const auto resolve = [&](const std::string& name) -> Result<void*> {
    void* address = nullptr;
    if (module.resolve && !call_host(module, [&] { address = module.resolve(module.context, name.c_str()); }))
      return failure("the resolver gave no answer for " + name);
    return address;
  };
  const Clock::time_point fetched_at = Clock::now();
  Result<InstancePointer> instance =
      instantiate(std::move(fetched.artifact), module.settings->policy, resolve);
  resolution.load_time = since(fetched_at);
  if (instance) {
    resolution.status = PERCH_OK;
    resolution.instance = std::move(*instance);
    resolution.instance->origin = {{module.settings, &module.settings->daemon}, std::move(fetched.key)};
  } else {
    resolution.error = std::move(instance.error());
  }
  return resolution;
}

void log_resolution(const Module& module) {
  const Resolution& resolution = module.resolution;
  const Log& log = module.settings->policy.log;
  const std::string prefix = module.name.empty() ? "" : module.name + ": ";
  if (!resolution.instance)
    return log.write(module.settings->disabled ? LogLevel::info : LogLevel::warn,
                     prefix + "no artifact: " + resolution.error);
  log.write(
      LogLevel::info,
      prefix + (resolution.compiled ? "compiled" : "cached") + " artifact from the " + resolution.source +
          " after " + std::to_string(resolution.fetch_time.count() / 1000) +
          " ms; functions replaced: " + std::to_string(resolution.instance->artifact->functions.size()));
}

/// `obtain` gives a Fetched. A module that is released first stays pending, so that its report says what it
/// was.
void settle(Module& module, const auto& obtain, bool announce_failure,
            Clock::time_point start = Clock::now()) {
  Resolution resolution = shielded(
      [&] {
        return bind(module, module.settings->disabled ? Fetched{.error = "Perch is disabled"} : obtain(),
                    start);
      },
      [] { return Resolution{.error = "out of memory"}; });
  if (is_wanted(module)) {
    module.resolution = std::move(resolution);
    module.published = true;
    shielded([&] { log_resolution(module); });
    if (module.on_ready && (announce_failure || module.resolution.instance))
      call_host(module, [&] { module.on_ready(module.context, &module, status_of(module)); });
  }
  store_and_wake(module.settled, 1);
}

} // namespace

bool fetch_in_background(const std::shared_ptr<Module>& module, CompileRequest request) {
  if (module->settings->disabled && !module->on_ready) {
    settle(*module, [] { return Fetched(); }, false);
    return true;
  }
  const Settings& settings = *module->settings;
  if (!settings.disabled)
    prepare_cache_visits();
  const auto on_miss = [&waiting = *module] {
    if (waiting.on_miss)
      call_host(waiting, [&] { waiting.on_miss(waiting.context); });
  };
  const auto deliver = [module, start = Clock::now()](Fetched fetched) {
    settle(*module, [&] { return std::move(fetched); }, true, start);
  };
  return hand_in({settings.daemon, settings.policy.log, module->released, std::move(request),
                  settings.disabled, on_miss, deliver, settings.disabled ? nullptr : postpone_exit()});
}

void load_from_bytes(Module& module, std::string_view bytes) {
  const auto decode = [&]() -> Fetched {
    Result<Artifact> artifact = decode_artifact(bytes);
    if (!artifact)
      return {.status = CompileStatus::rejected, .error = artifact.error()};
    return {CompileStatus::cached, std::make_shared<const Artifact>(std::move(*artifact)), {}, "bytes"};
  };
  settle(module, decode, false);
}

const Resolution* resolution_of(const Module& module) {
  if (module.published)
    return &module.resolution;
  if (!is_orphan(module))
    return nullptr;
  static constinit const Resolution* orphaned = nullptr;
  const auto lock = lock_state();
  if (!orphaned)
    orphaned = new Resolution{.error = "the process was forked while the module was pending"};
  return orphaned;
}

perch_status status_of(const Module& module) {
  const Resolution* const resolution = resolution_of(module);
  if (!resolution)
    return PERCH_PENDING;
  return resolution->status == PERCH_OK ? PERCH_OK : fail(resolution->status, resolution->error);
}

perch_status wait_for(const Module& module, std::int64_t milliseconds) {
  const std::chrono::milliseconds limit(milliseconds);
  const Clock::time_point deadline =
      Clock::now() + (milliseconds < 0 || limit > longest_wait ? longest_wait : limit);
  if (!is_orphan(module) && !is_calling_host(module) && !wait_while(module.settled, 0, deadline))
    return PERCH_PENDING;
  return status_of(module);
}

perch_status look_up(const Module& module, std::string_view name, perch_function& function) {
  if (const perch_status status = status_of(module); status != PERCH_OK)
    return status;
  Instance& instance = *module.resolution.instance;
  const Artifact& artifact = *instance.artifact;
  if (const auto found = std::ranges::find(artifact.functions, name); found != artifact.functions.end()) {
    instance.handed_out = true;
    function = reinterpret_cast<perch_function>(instance.functions[found - artifact.functions.begin()]);
    return PERCH_OK;
  }
  if (std::ranges::find(artifact.unchanged, name) != artifact.unchanged.end())
    return PERCH_UNCHANGED;
  return fail(PERCH_UNKNOWN_FUNCTION, "the module defines no function named '" + std::string(name) + "'");
}

bool is_wanted(const Module& module) {
  const auto lock = lock_state();
  return !module.released;
}

void stop_calling_host(Module& module) {
  {
    const auto lock = lock_state();
    module.released = true;
  }
  if (is_orphan(module))
    return;
  note_release();
  if (!is_calling_host(module))
    module.host_calls.wait_until_idle();
}

} // namespace perch
