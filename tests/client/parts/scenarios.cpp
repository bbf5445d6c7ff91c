// Hosts that need a process to themselves: `scenarios NAME [ARGUMENT]`. Each ends with status 0 if all went
// well.
#include "proto/request.h"
#include "tests/client/parts/host.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <thread>

using namespace perch;
using namespace perch::sample;

namespace {

thread_local long allocations_until_failure = 0;
Host* left_open = nullptr; // Never closed.

template <typename Function>
Function* symbol_in(const char* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_NOW), name));
}

bool reports(const Host& host, const char* text) {
  return host.report().find(text) != std::string::npos;
}

/// Each function, twice. Whatever fails, every answer is right. Prints the report.
void run_everything(const std::string&) {
  Host host;
  host.load();
  for (int round = 0; round < 2; ++round) {
    std::vector<double> a = ramp(400);
    std::vector<double> expected = a;
    host.function<AddToBlock>("add_to_block")(2, 10, 12, 20, a.data());
    add_to_block(2, 10, 12, 20, expected.data());
    require(a == expected, "add_to_block");

    std::vector<double> to(3, -1);
    host.function<CopyWanted>("copy_wanted")(3, to.data(), "\1\0\1", ramp(3).data());
    require(to == std::vector<double>{0, -1, 2}, "copy_wanted");
  }
  perch_trim(host.client); // Should this fail, closing tries again.
  std::fputs(host.report().c_str(), stdout);
}

void sticky_error(const std::string&) {
  Host host;
  Artifact broken = artifact();
  edit_ptx(broken, "scale", "st.global.f64 [%t]", "st.global.f64 [%t+80000000]");
  host.load(broken);
  require(host.scales_right(100), "the call that faults");
  const std::int64_t calls = simulated("driver_calls");
  require(host.scales_right(100) && simulated("driver_calls") == calls, "the next call");
  std::fputs(host.report().c_str(), stdout);
}

void context_reset(const std::string&) {
  Host host;
  host.load();
  require(host.scales_right(100), "the first call");
  void* context = nullptr; // Dropping the last reference destroys everything in it, as a reset does.
  symbol_in<int(int)>(PERCH_SIMULATOR, "cuDevicePrimaryCtxRelease_v2")(0);
  symbol_in<int(void**, int)>(PERCH_SIMULATOR, "cuDevicePrimaryCtxRetain")(&context, 0);
  require(host.scales_right(100) && host.scales_right(100) && simulated("violations") == 0, "later calls");
  std::fputs(host.report().c_str(), stdout);
}

/// Like `ulimit -f`. Writing past it raises SIGXFSZ, which ends a process.
void file_size_limit(const std::string& folder) {
  Host host(Settings{{"report", folder + "/report.json"}});
  const rlimit limit{10, 10};
  require(setrlimit(RLIMIT_FSIZE, &limit) == 0, "the limit");
  require(host.try_load(artifact()) == PERCH_UNAVAILABLE && std::strstr(perch_last_error(), "too large"),
          "loading");
  require(perch_write_report(host.client) == PERCH_SYSTEM_ERROR, "the report");
}

void small_calls(const std::string&) {
  Host host(Settings{{"force", "0"}, {"wait-for-device", "1"}});
  host.load();
  require(host.scales_right(10) && reports(host, "too small"), "a small call");
  require(!dlopen(PERCH_SIMULATOR, RTLD_NOW | RTLD_NOLOAD), "the driver was loaded");
  require(host.scales_right(5000) && simulated("launches") == 1, "a large call");
}

/// Returns with the driver's thread inside cuInit.
void begin_slow_start(Host& host) {
  host.load();
  const auto is_inside = symbol_in<bool()>(PERCH_SLOW_DRIVER, "slow_driver_is_inside");
  require(host.scales_right(5000) && eventually(is_inside), "the first call");
  require(host.scales_right(5000) && reports(host, "\"device starting\": 2"), "the second call");
}

const Settings& slow_start() {
  static const Settings settings{{"force", "0"}, {"cuda-library", PERCH_SLOW_DRIVER}};
  return settings;
}

void finish_slow_start_in(int milliseconds) {
  symbol_in<void(int)>(PERCH_SLOW_DRIVER, "slow_driver_finish_in")(milliseconds);
}

void background_start(const std::string&) {
  Host host(slow_start());
  begin_slow_start(host);
  finish_slow_start_in(0);
  require(eventually([&] { return host.scales_right(5000) && simulated("launches") > 0; }),
          "moving to the GPU");
}

void exit_inside_driver(const std::string&) {
  Host host(slow_start());
  begin_slow_start(host);
  finish_slow_start_in(100);
}

void in_child(const auto& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    work();
    _exit(0);
  }
  int status = -1;
  require(waitpid(child, &status, 0) == child && status == 0, "the child");
}

void fork_during_calls(const std::string&) {
  Host host;
  host.load();
  require(host.scales_right(300), "the first call");
  const std::jthread caller([&](const std::stop_token& stop) {
    while (!stop.stop_requested())
      require(host.scales_right(300) && !host.report().empty(), "a call in the parent");
  });
  for (int i = 0; i < 25; ++i)
    in_child([&] {
      require(host.scales_right(300) && reports(host, "\"forked child\": 1"), "a call in the child");
    });
  require(simulated("violations") == 0 && !reports(host, "forked child"), "the parent");
}

void fork_while_pending(const std::string&) {
  Host host;
  host.hold_courier(true);
  host.set_reply(encode(CompileReply{CompileStatus::compiled, encode(artifact())}));
  host.submit("module");
  require(eventually([&] { return host.courier_was_asked(); }), "the request");
  in_child([&] {
    require(perch_wait(host.module, PERCH_FOREVER) == PERCH_UNAVAILABLE, "waiting in the child");
    perch_release(host.module);
    host.load();
    require(host.scales_right(10), "a module of the child's own");
    perch_close(host.client);
  });
  host.hold_courier(false);
  require(perch_wait(host.module, PERCH_FOREVER) == PERCH_OK, "waiting in the parent");
}

void no_children(const std::string&) {
  static std::atomic<int> signals = 0;
  std::signal(SIGCHLD, [](int) { ++signals; });
  Host host;
  host.set_reply(encode(CompileReply{CompileStatus::compiled, encode(artifact())}));
  host.submit("module");
  require(perch_wait(host.module, PERCH_FOREVER) == PERCH_OK, "waiting");
  usleep(50'000); // For the courier to exit.
  require(waitpid(-1, nullptr, WNOHANG | __WALL) == -1 && errno == ECHILD && signals == 0, "a child showed");
}

void submit_and_exit(const std::string& directory) {
  left_open = new Host(Settings{{"cache-dir", directory}, {"report", directory + "/report.json"}});
  remove_tree(left_open->cache.path());
  left_open->submit("a short life");
}

void unload_in_mid_compile(const std::string& library) {
  const Host host; // For its directory and its courier.
  host.hold_courier(true);
  setenv("PERCH_CACHE_DIR", host.cache.path().c_str(), 1);
  void* const handle = dlopen(library.c_str(), RTLD_NOW);
  require(handle, "dlopen");
  const auto open = reinterpret_cast<decltype(&perch_open)>(dlsym(handle, "perch_open"));
  const auto submit = reinterpret_cast<decltype(&perch_submit)>(dlsym(handle, "perch_submit"));
  require(open != &perch_open, "the library must be a second copy");
  perch_client* client = nullptr;
  perch_module* module = nullptr;
  require(open(nullptr, &client) == PERCH_OK && submit(client, "ir", 2, nullptr, &module) == PERCH_OK,
          "submitting");
  require(dlclose(handle) == 0 && eventually([&] { return host.courier_was_asked(); }), "the request");
}

/// A real driver is written in C, and does not use operator new.
bool is_inside_simulator() {
  void* frames[64];
  for (const void* frame : std::span(frames, backtrace(frames, std::size(frames))))
    if (Dl_info place; dladdr(frame, &place) && std::strstr(place.dli_fname, "libcuda.so"))
      return true;
  return false;
}

/// Fails the first allocation of an operation, then the second, and so on until it needs no more.
void fail_each_allocation(const auto& operation) {
  for (long nth = 1;; ++nth) {
    allocations_until_failure = nth;
    const bool right = operation();
    const bool failed = std::exchange(allocations_until_failure, 0) == 0;
    require(right, "allocation " + std::to_string(nth));
    if (!failed)
      return require(nth > 2, "nothing was allocated");
  }
}

void out_of_memory(const std::string& verify) {
  Host host(Settings{{"verify", verify}});
  const std::string bytes = encode(artifact());
  const perch_module_options options = host.module_options();
  fail_each_allocation([&] {
    return (perch_load(host.client, bytes.data(), bytes.size(), &options, &host.module) == PERCH_OK) ==
           (host.module != nullptr);
  });
  require(host.scales_right(10), "the first call");
  const auto copy_wanted = host.function<CopyWanted>("copy_wanted");
  const auto call = [&] {
    const double from[] = {4, 5, 6};
    double to[] = {-1, -1, -1};
    copy_wanted(3, to, "\1\0\1", from);
    return to[0] == 4 && to[1] == -1 && to[2] == 6;
  };
  require(call(), "the first call");
  fail_each_allocation(call);
  fail_each_allocation([&] {
    char* json = nullptr;
    const perch_status status = perch_report(host.module, &json);
    const bool right = json ? status == PERCH_OK : status == PERCH_SYSTEM_ERROR;
    perch_free(json);
    return right;
  });
  perch_trim(host.client);
  require(reports(host, "out of host memory") && simulated("live_allocations") == 0, "the totals");
}

} // namespace

// Visible, so that libperch uses them too.
#pragma GCC visibility push(default)
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  if (allocations_until_failure == 0 || is_inside_simulator())
    return std::malloc(size);
  return --allocations_until_failure == 0 ? nullptr : std::malloc(size);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow))
    return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, std::size_t) noexcept {
  std::free(memory);
}
#pragma GCC visibility pop

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const std::string&)> scenarios{
      {"run_everything", run_everything},
      {"sticky_error", sticky_error},
      {"context_reset", context_reset},
      {"file_size_limit", file_size_limit},
      {"small_calls", small_calls},
      {"background_start", background_start},
      {"exit_inside_driver", exit_inside_driver},
      {"fork_during_calls", fork_during_calls},
      {"fork_while_pending", fork_while_pending},
      {"no_children", no_children},
      {"submit_and_exit", submit_and_exit},
      {"unload_in_mid_compile", unload_in_mid_compile},
      {"out_of_memory", out_of_memory}};
  scenarios.at(argc > 1 ? argv[1] : "")(argc > 2 ? argv[2] : "");
}
