#include "daemon/service/service.h"

#include "support/text.h"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace perch {
namespace {

Result<> check(const CompileRequest& request, const Tools& tools) {
  const std::string& libdevice = request.options.libdevice;
  if (!libdevice.empty() && libdevice != "none" && tools.libdevice.empty())
    return failure("cannot read libdevice at " + libdevice + "; give the path of libdevice.10.bc, or none");
  return check_module_size(request);
}

void log_reply(const Key& key, const CompileReply& reply) {
  const std::string_view name = std::string_view(key).substr(0, 12);
  if (reply.status == CompileStatus::cached)
    spdlog::info("{}: hit", name);
  else if (reply.status == CompileStatus::compiled)
    spdlog::info("{}: compiled in {} ms", name, reply.compile_microseconds / 1000);
  else
    spdlog::warn("{}: {}", name, reply.error);
}

} // namespace

Service::Service(const std::string& cache_directory, WorkerSettings workers, unsigned jobs)
    : cache_(cache_directory), workers_(std::move(workers)), turns_(jobs),
      closing_event_(eventfd(0, EFD_CLOEXEC)), status_{.version = PERCH_VERSION,
                                                       .process = static_cast<std::uint64_t>(getpid()),
                                                       .cache_directory = cache_directory} {}

std::optional<CompileReply> Service::compile(const Key& key, const CompileRequest& request) {
  std::unique_lock lock(mutex_);
  if (closed_)
    return std::nullopt;
  ++status_.requests;
  if (const auto running = in_flight_.find(key); running != in_flight_.end()) {
    ++status_.merged;
    if (!request.prefetch)
      turns_.promote(*running->second.claim);
    const std::shared_future<CompileReply> shared = running->second.reply;
    lock.unlock();
    return shared.get();
  }
  std::promise<CompileReply> promise;
  Turns::Claim claim(request.prefetch);
  in_flight_.emplace(key, InFlight{promise.get_future(), &claim});
  lock.unlock();

  // The key stays in flight from before the look-up until after the store, so nobody can miss in between.
  CompileReply reply = answer(key, request, claim);
  log_reply(key, reply);
  promise.set_value(reply);

  lock.lock();
  in_flight_.erase(key);
  count(reply.status);
  last_busy_ = Clock::now();
  return reply;
}

CompileReply Service::answer(const Key& key, const CompileRequest& request, Turns::Claim& claim) {
  const Tools tools = find_tools(workers_, request.options);
  if (const Result<> checked = check(request, tools); !checked)
    return {.status = CompileStatus::rejected, .error = one_line(checked.error())};

  // A cache that cannot be read or written costs time, but the request is still served.
  Result<Lookup> found = cache_.find(key, provenance_of(tools, request.options));
  if (!found)
    spdlog::error("{}", one_line(found.error()));
  else if (found->kind == Lookup::Kind::corrupt)
    spdlog::warn("{:.12}: the entry is corrupt", key);
  else if (found->kind == Lookup::Kind::hit)
    return {CompileStatus::cached, std::move(found->artifact), {}, found->compile_microseconds};

  return compile_and_store(key, request, tools, claim);
}

CompileReply Service::compile_in_turn(const Tools& tools, const CompileRequest& request,
                                      const std::vector<Tuning>& tunings, Turns::Claim& claim) {
  const Responder parts = [&, provenance = provenance_of(tools, request.options)](std::string& output) {
    return serve_parts(output, provenance);
  };
  return turns_.take(claim, [&](bool idle, const std::atomic<bool>& cancel) {
    WorkerSettings settings = workers_;
    settings.idle = idle;
    return run_worker(settings, tools, request, tunings, parts, cancel);
  });
}

void Service::count(CompileStatus status) {
  if (status == CompileStatus::cached)
    ++status_.hits;
  else if (status == CompileStatus::compiled)
    ++status_.compiled;
  else if (status == CompileStatus::rejected)
    ++status_.rejected;
  else
    ++status_.failed;
}

DaemonStatus Service::status() {
  Tools tools = find_tools(workers_, {});
  const std::lock_guard lock(mutex_);
  DaemonStatus status = status_;
  status.uptime_seconds = (Clock::now() - started_) / std::chrono::seconds(1);
  status.worker = std::move(tools.worker);
  status.libdevice = std::move(tools.libdevice);
  status.ptxas = std::move(tools.ptxas);
  status.linker = std::move(tools.linker);
  status.parts_reused = parts_reused_;
  status.parts_compiled = parts_compiled_;
  turns_.describe(status);
  return status;
}

void Service::close() {
  const std::lock_guard lock(mutex_);
  close_locked();
}

void Service::close_if_idle(std::chrono::milliseconds time) {
  const std::lock_guard lock(mutex_);
  if (in_flight_.empty() && changes_under_way_ == 0 && Clock::now() - last_busy_ >= time)
    close_locked();
}

void Service::close_locked() {
  closed_ = true;
  turns_.close();
  eventfd_write(closing_event_.get(), 1);
}

} // namespace perch
