// perchd holds perchd.lock from before it touches the socket or the database until it exits, so a cache
// directory has one daemon and one writer, and whatever a killed daemon left there is safe to replace.
#include "daemon/rpc/server.h"
#include "daemon/rpc/socket.h"
#include "daemon/settings.h"
#include "support/cache_directory.h"
#include "support/files.h"
#include "support/text.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace perch {
namespace {

using namespace std::chrono_literals;

constexpr int tick_ms = 250;
constexpr auto fold_interval = 30s;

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

void start_log(const DaemonSettings& settings) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("stderr"));
  try {
    if (settings.on_demand)
      spdlog::set_default_logger(
          spdlog::rotating_logger_mt("file", settings.cache_directory + "/perchd.log", 1 << 20, 1));
  } catch (const spdlog::spdlog_ex& error) {
    spdlog::warn("{}", one_line(error.what()));
  }
  spdlog::set_pattern("%Y-%m-%d %T.%e %l: %v");
  spdlog::flush_on(spdlog::level::info);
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
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

/// Each waiting caller holds a descriptor. The usual soft limit is less than a full queue, and at the limit
/// no worker could start.
void allow_many_callers() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void accept_callers(const Descriptor& listener, rpc::Server& server) {
  while (Descriptor caller{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    const std::optional<rpc::Peer> peer = rpc::peer_of(caller);
    if (peer && (peer->user == geteuid() || peer->user == 0))
      server.adopt(std::move(caller));
    else
      spdlog::warn("refused a caller that is another user");
  }
  if (errno == EMFILE || errno == ENFILE)
    std::this_thread::sleep_for(10ms); // The listener stays readable, and the loop would spin.
}

void tidy_cache(CacheWriter& cache) {
  if (const Result<> folded = cache.fold_hits(); !folded)
    spdlog::error("{}", one_line(folded.error()));
  else if (const Result<std::int64_t> retired = cache.retire_stale(); retired && *retired)
    spdlog::info("retired {} artifacts whose tools have changed", *retired);
}

ino_t inode_of(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

/// Returns when the service has closed.
void serve(const DaemonSettings& settings, Service& service, Descriptor listener, const Descriptor& signals) {
  const std::string socket = rpc::socket_path(settings.cache_directory);
  const ino_t own_socket = inode_of(socket);
  rpc::Server server(service);
  auto next_tidy = std::chrono::steady_clock::now() + fold_interval;
  while (!service.is_closed()) {
    pollfd events[] = {{signals.get(), POLLIN}, {listener.get(), POLLIN}, {service.closing_event(), POLLIN}};
    poll(events, std::size(events), tick_ms);
    // Without its socket, as when the directory is deleted, nobody could reach this daemon or stop it.
    if (events[0].revents || inode_of(socket) != own_socket)
      service.close();
    else if (events[1].revents)
      accept_callers(listener, server);
    else if (settings.idle_exit.count())
      service.close_if_idle(settings.idle_exit);
    if (const auto now = std::chrono::steady_clock::now(); now >= next_tidy && !service.is_closed()) {
      tidy_cache(service.cache());
      next_tidy = now + fold_interval;
    }
  }
  if (inode_of(socket) == own_socket)
    unlink(socket.c_str());
  listener.reset(); // Before the server waits for its calls, so that no caller queues behind them.
}

Result<> run(const DaemonSettings& settings) {
  umask(0077);
  allow_many_callers();
  const Descriptor signals = catch_signals();
  if (Result<> created = create_cache_directory(settings.cache_directory); !created)
    return created;
  const Result<Descriptor> lock = lock_directory(settings.cache_directory);
  if (!lock)
    return failure(lock.error());
  start_log(settings);
  remove_tree(settings.workers.scratch);
  mkdir(settings.workers.scratch.c_str(), 0700);

  Service service(settings.cache_directory, settings.workers, settings.jobs);
  tidy_cache(service.cache());
  const std::string socket = rpc::socket_path(settings.cache_directory);
  Result<Descriptor> listener = rpc::listen_at(socket);
  if (!listener)
    return failure(listener.error());
  spdlog::info("perchd {} (process {}) listens at unix:{}", PERCH_VERSION, getpid(), one_line(socket));
  if (settings.on_demand)
    dup2(Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDERR_FILENO);

  serve(settings, service, std::move(*listener), signals);
  spdlog::info("exiting");
  return {};
}

} // namespace
} // namespace perch

int main(int argc, char** argv) {
  const auto settings = perch::parse_settings(argc, argv);
  if (settings && !*settings)
    return 0;
  const perch::Result<> ended = settings ? perch::run(**settings) : perch::failure(settings.error());
  if (ended)
    return 0;
  std::fprintf(stderr, "perchd: %s\n", perch::one_line(ended.error()).c_str());
  return settings ? 1 : 2;
}
