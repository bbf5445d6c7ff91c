// perchd holds perchd.lock from before it touches the socket or the database until it exits, so a cache
// directory has one daemon and one writer, and whatever a killed daemon left there is safe to replace.
#include "daemon/doors.h"
#include "daemon/metrics.h"
#include "daemon/rpc/runtime_directory.h"
#include "daemon/rpc/socket.h"
#include "daemon/service/housekeeper.h"
#include "daemon/service/memory.h"
#include "daemon/settings.h"
#include "daemon/systemd.h"
#include "support/cache_directory.h"
#include "support/files.h"
#include "support/text.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace perch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int tick_ms = 250;

/// Waits for a predecessor that has stopped listening and is on its way out, but not for one that is serving.
Result<Descriptor> lock_directory(const std::string& directory) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    Result<Descriptor> lock = rpc::lock_file(directory + "/perchd.lock", 50ms);
    if (!lock || *lock)
      return lock;
    if (const auto other = rpc::connect_to(rpc::socket_path(directory)); other && *other)
      break;
  }
  return failure("another perchd already serves " + directory + "; end it with perch stop");
}

/// Must come before any thread starts, so that all of them inherit the mask.
Descriptor catch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL); // Were it ignored, the workers' exit statuses would be lost.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

/// Zero if none is pending.
unsigned take_signal(const Descriptor& signals) {
  signalfd_siginfo signal{};
  return read(signals.get(), &signal, sizeof signal) == sizeof signal ? signal.ssi_signo : 0;
}

/// Each waiting caller holds a descriptor. The usual soft limit is less than a full queue, and at the limit
/// no worker could start.
void allow_many_callers() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

/// Returns when the service has closed. The first SIGTERM drains it, and any other signal closes it at once.
void serve(const DaemonSettings& settings, Service& service, rpc::Server& server, Doors& doors,
           const Descriptor& signals) {
  std::optional<Clock::time_point> drain_deadline;
  while (!service.is_closed()) {
    std::vector<pollfd> events{{signals.get(), POLLIN}, {service.closing_event(), POLLIN}};
    doors.watch(events);
    poll(events.data(), events.size(), tick_ms);
    systemd::notify_alive();

    const unsigned signal = take_signal(signals);
    if (signal == SIGTERM && !drain_deadline) {
      spdlog::info("draining");
      drain_deadline = Clock::now() + settings.drain_time;
      systemd::notify_stopping(settings.drain_time);
      doors.hand_back();
      service.drain();
    } else if (signal || doors.is_cut_off() || (drain_deadline && Clock::now() >= *drain_deadline)) {
      service.close();
    } else {
      doors.admit(server);
    }
    if (settings.idle_exit.count() && std::ranges::none_of(events, &pollfd::revents))
      service.close_if_idle(settings.idle_exit);
    service.trim_if_idle();
  }
  doors.close(); // Before the server waits for its calls, so that no caller queues behind them.
}

Result<> check_sandbox(SandboxMode mode) {
  const std::string gap = sandbox_gap(mode);
  if (!gap.empty() && mode == SandboxMode::required)
    return failure("the sandbox is required, but " + gap + "; to accept that, set sandbox to best-effort");
  if (!gap.empty())
    spdlog::warn("{}", gap);
  return {};
}

Result<> run(const DaemonSettings& settings) {
  umask(0077);
  configure_heap();
  allow_many_callers();
  const Descriptor signals = catch_signals();
  Result<std::vector<Descriptor>> activated = systemd::take_listeners();
  if (!activated)
    return failure(activated.error());
  const Result<std::string> folder = rpc::make_runtime_directory(settings.cache_directory);
  if (!folder)
    return failure(folder.error());
  const Result<Descriptor> lock = lock_directory(*folder);
  if (!lock)
    return failure(lock.error());
  start_log(settings.log, settings.on_demand() ? *folder + "/perchd.log" : "");
  if (*folder != settings.cache_directory)
    spdlog::warn("cannot make files in {}, so compiles may not be stored", settings.cache_directory);
  if (Result<> safe = check_sandbox(settings.workers.sandbox.mode); !safe)
    return safe;
  if (Result<> set =
          *folder == settings.cache_directory ? set_cache_modes(*folder, settings.group) : Result<>();
      !set)
    return set;
  remove_tree(settings.workers.scratch);
  mkdir(settings.workers.scratch.c_str(), 0700);

  const Result<std::unique_ptr<rpc::Listeners>> listeners = rpc::Listeners::create(settings.listen);
  if (!listeners)
    return failure(listeners.error());
  Result<std::unique_ptr<Fleet>> fleet =
      Fleet::create(settings.fleet, settings.cache.key_file, settings.workers);
  if (!fleet)
    return failure(fleet.error());
  Service service(settings.cache_directory, settings.workers, settings.jobs, settings.queue,
                  std::move(*fleet));
  service.cache().configure(settings.cache);
  const Housekeeper housekeeper(service.cache());
  const std::string socket = rpc::socket_path(*folder);
  const Result<std::unique_ptr<rpc::Server>> started = rpc::Server::start(service, **listeners);
  if (!started)
    return failure(started.error());
  rpc::Server& server = **started;
  for (const std::string& address : server.status().fleet.listening)
    spdlog::info("listens at {}", address);
  Result<std::shared_ptr<void>> metrics;
  if (!settings.metrics_address.empty())
    metrics = serve_metrics(settings.metrics_address, [&] { return server.status(); });
  if (!metrics)
    return failure(metrics.error());
  Result<Doors> doors = Doors::open(socket, std::move(*activated), settings.group);
  if (!doors)
    return failure(doors.error());
  spdlog::info("perchd {} (process {}) listens at unix:{}", PERCH_VERSION, getpid(), socket);
  systemd::notify_ready();
  if (settings.on_demand())
    dup2(Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDERR_FILENO);

  serve(settings, service, server, *doors, signals);
  spdlog::info("exiting");
  return {};
}

} // namespace
} // namespace perch

int main(int argc, char** argv) {
  const auto settings = perch::parse_settings(argc, argv);
  using enum perch::config::Purpose;
  if (settings && (settings->purpose == answered || settings->purpose == check))
    return 0;
  const perch::Result<> ended = settings ? perch::run(*settings) : perch::failure(settings.error());
  if (ended)
    return 0;
  std::fprintf(stderr, "perchd: %s\n", perch::one_line(ended.error()).c_str());
  return settings ? 1 : 2;
}
