// What every driver call goes through, and the totals that it adds up to.
#include "tests/sim/driver/call.h"

#include "tests/sim/core/limits.h"

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace perch::sim {
namespace {

const pid_t loading_process = getpid();
std::atomic<pid_t> initialising_process = 0;

/// In memory that forked children share, so that their violations reach the parent's totals.
std::atomic<uint64_t>& violations() {
  static auto* const counter = [] {
    void* page = mmap(nullptr, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return page == MAP_FAILED ? new std::atomic<uint64_t>(0) : new (page) std::atomic<uint64_t>(0);
  }();
  return *counter;
}

void report_violation(std::string_view source, std::string_view message) {
  ++violations();
  // Not through stdio, whose lock a forked child may have inherited held.
  const std::string line = concat("perch-sim: ", source, ": ", message, "\n");
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

uint64_t setting(const char* variable, uint64_t fallback, uint64_t most) {
  const char* text = std::getenv(variable);
  if (!text || *text == '\0')
    return fallback;
  const char* end = text + std::strlen(text);
  uint64_t value = 0;
  if (const auto [stop, error] = std::from_chars(text, end, value);
      error == std::errc() && stop == end && value <= most)
    return value;
  report_violation(variable, concat("expected a whole number up to ", most, ", found '", text, "'"));
  return fallback;
}

struct Process {
  std::mutex mutex;
  uint64_t failing_call = setting("PERCH_SIM_FAIL", 0, UINT64_MAX);
  Driver driver{
      DeviceMemory(setting("PERCH_SIM_MEMORY", limits::default_memory, DeviceMemory::max_capacity))};
};

/// Never destroyed: other threads, and other libraries' destructors, may call the driver during exit.
Process& process() {
  static auto* const instance = new Process;
  return *instance;
}

bool is_forked_child() {
  return initialising_process != 0 && initialising_process != getpid();
}

/// The host's rounding and flush modes must not reach a kernel, nor a kernel's exception flags the host.
class DefaultFloatingPoint {
public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved); }

private:
  std::fenv_t saved;
};

bool is_sticky(Status status) {
  return status == Status::illegal_address || status == Status::assertion ||
         (status >= Status::hardware_stack_error && status <= Status::launch_failed);
}

void lose_context(Context& context, Status status) {
  if (context.sticky_error == Status::success)
    context.sticky_error = status;
  context.queues.abandon();
  context.captures.clear();
}

void check_needs(const Driver& driver, Needs needs) {
  if (needs != Needs::nothing && initialising_process == 0)
    throw Fault{Status::not_initialized, "cuInit has not succeeded", needs != Needs::initialisation};
  if (needs < Needs::context)
    return;
  if (context_stack().empty())
    violate(Status::invalid_context, "the thread has no current context");
  if (driver.retains == 0)
    violate(Status::context_is_destroyed, "the current context has been released");
  if (needs == Needs::context && driver.context.sticky_error != Status::success)
    refuse(driver.context.sticky_error);
}

std::vector<std::pair<std::string_view, uint64_t>> list_totals() {
  const std::scoped_lock lock(process().mutex);
  const Driver& driver = process().driver;
  const Totals& totals = driver.totals;
  return {{"driver_calls", totals.driver_calls},
          {"injected_failures", totals.injected_failures},
          {"violations", violations()},
          {"launches", totals.launches},
          {"parallel_launches", totals.parallel_launches},
          {"max_working_threads", totals.max_working_threads},
          {"thread_instructions", totals.thread_instructions},
          {"parallel_thread_instructions", totals.parallel_thread_instructions},
          {"global_load_sectors", totals.global_load_sectors},
          {"global_store_sectors", totals.global_store_sectors},
          {"shared_accesses", totals.shared_accesses},
          {"shared_bank_conflicts", totals.shared_bank_conflicts},
          {"shared_phase_conflicts", totals.shared_phase_conflicts},
          {"bytes_to_device", totals.bytes_to_device},
          {"bytes_to_host", totals.bytes_to_host},
          {"bytes_within_device", totals.bytes_within_device},
          {"overlapped_copies", totals.overlapped_copies},
          {"overlapped_copy_bytes", totals.overlapped_copy_bytes},
          {"graph_instantiations", totals.graph_instantiations},
          {"graph_launches", totals.graph_launches},
          {"graph_updates", totals.graph_updates},
          {"graph_node_updates", totals.graph_node_updates},
          {"device_allocations", totals.device_allocations},
          {"pinned_allocations", totals.pinned_allocations},
          {"live_graphs", driver.context.graphs.size() + driver.context.executables.size()},
          {"live_modules", driver.context.modules.size()},
          {"live_allocations", driver.memory.allocations()},
          {"live_pinned_allocations", driver.context.pinned.size()}};
}

/// Runs after the host's atexit handlers and static destructors, so what they free is not counted as live.
[[gnu::destructor]] void write_totals() {
  const char* path = std::getenv("PERCH_SIM_STATS");
  if (!path || *path == '\0' || getpid() != loading_process)
    return;
  std::string json;
  for (const auto& [name, value] : list_totals())
    json += concat(json.empty() ? "{\n  \"" : ",\n  \"", name, "\": ", value);
  json += "\n}\n";
  std::FILE* file = std::fopen(path, "w");
  const bool is_written = file && std::fputs(json.c_str(), file) >= 0;
  if (!file || std::fclose(file) != 0 || !is_written)
    report_violation("PERCH_SIM_STATS", concat("cannot write ", path, ": ", std::strerror(errno)));
}

} // namespace

std::vector<Handle>& context_stack() {
  // Not a thread_local vector, which would be gone by the time that the host's exit handlers call the driver.
  static auto* const stacks = new std::map<uint64_t, std::vector<Handle>>;
  thread_local const uint64_t thread = stacks->size();
  return (*stacks)[thread];
}

void mark_initialised() {
  violations();
  initialising_process = getpid();
}

Status call(const char* name, Rules rules, const Action& body, const Action& if_injected) {
  // Before the lock, which a thread that the child lacks may have held at the fork.
  if (is_forked_child()) {
    report_violation(name, "called in a forked child");
    return Status::not_initialized;
  }
  const std::scoped_lock lock(process().mutex);
  const DefaultFloatingPoint floating_point;
  Driver& driver = process().driver;
  const bool is_failing = ++driver.totals.driver_calls == process().failing_call;
  driver.totals.injected_failures += is_failing;
  try {
    check_needs(driver, rules.needs);
    if (is_failing && if_injected)
      if_injected(driver);
    if (is_failing && rules.needs == Needs::any_context)
      lose_context(driver.context, rules.injected);
    else if (is_failing)
      refuse(rules.injected);
    body(driver);
    return rules.needs == Needs::any_context ? driver.context.sticky_error : Status::success;
  } catch (const Fault& fault) {
    if (fault.is_violation)
      report_violation(name, fault.message);
    if (is_sticky(fault.status))
      lose_context(driver.context, fault.status);
    return fault.status;
  } catch (const std::bad_alloc&) {
    return Status::out_of_memory;
  }
}

int64_t perch_sim_total(const char* name) {
  if (name && !is_forked_child())
    for (const auto& [known, value] : list_totals())
      if (known == name)
        return static_cast<int64_t>(value);
  return -1;
}

} // namespace perch::sim
