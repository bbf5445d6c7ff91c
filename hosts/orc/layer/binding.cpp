#include "binding.h"

#include <pthread.h>

namespace perch::orc {
namespace {

using Turn = std::unique_lock<std::timed_mutex>;

/// A callback may be waiting for the dynamic loader, whose lock a thread that forks in a constructor holds.
constexpr std::chrono::milliseconds fork_patience{500};

/// Held while a callback has a binding locked, and by fork. A child has no thread that would unlock it.
std::timed_mutex* in_callback = nullptr;
thread_local Turn forking;

void watch_for_fork() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    in_callback = new std::timed_mutex;
    pthread_atfork([] { forking = Turn(*in_callback, fork_patience); }, [] { forking = Turn(); },
                   [] {
                     if (!std::exchange(forking, Turn()))
                       in_callback = new std::timed_mutex;
                   });
  });
}

} // namespace

Binding::~Binding() {
  close(); // Releasing waits for on_miss, which may be waiting for the table.
  if (unload_)
    module_.unload();
}

void Binding::submit(const Client& client, std::string name, std::string_view ir, Compile when) {
  ModuleOptions options = module_options(std::move(name));
  options.on_miss = [this, when] {
    Turn unforked(*in_callback);
    std::unique_lock lock(mutex_);
    missed_ = true;
    changed_.notify_all();
    if (when == Compile::at_once)
      return;
    unforked.unlock();
    changed_.wait(lock, [&] { return table_ != nullptr || closed_; });
  };
  module_ = client.submit(ir, std::move(options));
}

void Binding::load(const Client& client, std::string name, std::string_view artifact) {
  module_ = client.load(artifact, module_options(std::move(name)));
}

ModuleOptions Binding::module_options(std::string name) {
  watch_for_fork();
  ModuleOptions options;
  options.name = std::move(name);
  options.resolve = [this](const char* import) -> void* {
    const Turn unforked(*in_callback);
    const std::lock_guard lock(mutex_);
    arrival_.imports.emplace_back(import);
    return this; // Any pointer will do.
  };
  options.on_ready = [this](ModuleRef module, const Status& status) { on_ready(module, status); };
  return options;
}

void Binding::on_ready(ModuleRef module, const Status& status) {
  const Turn unforked(*in_callback);
  const std::lock_guard lock(mutex_);
  outcome_ = status;
  if (status) {
    arrived_ = module;
    arrival_.functions = module.functions();
    swap_if_possible();
  }
  changed_.notify_all();
}

std::optional<Arrival> Binding::await_look_up(std::chrono::milliseconds limit) {
  // Neither a submit that failed nor a module in a forked child gets a callback.
  if (module_.wait(std::chrono::milliseconds(0)).code < 0)
    return Arrival();
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return missed_ || outcome_.code != PERCH_PENDING; });
  host_compiles_ = true;
  if (closed_ || outcome_.code < 0)
    return Arrival();
  return outcome_ ? std::optional(arrival_) : std::nullopt;
}

bool Binding::attach(const SymbolTable& table) {
  const std::lock_guard lock(mutex_);
  table_ = &table;
  swap_if_possible();
  changed_.notify_all();
  return swapped_;
}

void Binding::swap_if_possible() {
  if (!outcome_ || table_ == nullptr || swapped_ || closed_)
    return;
  const SymbolIndex symbols = index_by_name(*table_);
  outcome_ = arrived_.rebind([&](const char* name) {
    const auto found = symbols.find(name);
    return found != symbols.end() ? found->second->address : nullptr;
  });
  if (!outcome_)
    return;
  for (const std::string& name : arrival_.functions) {
    const auto found = symbols.find(name);
    if (found == symbols.end() || found->second->target == nullptr)
      continue;
    if (auto* replacement = arrived_.lookup(name))
      __atomic_store_n(&found->second->target, reinterpret_cast<void*>(replacement), __ATOMIC_RELEASE);
  }
  swapped_ = true;
  arrival_.imports = {};
}

void Binding::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void Binding::close_when_safe() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !outcome_ || !awaits_table(); });
  closed_ = true;
  changed_.notify_all();
}

void Binding::close_for_good() {
  close();
  const std::lock_guard lock(mutex_);
  unload_ = true;
}

Status Binding::wait(std::chrono::milliseconds limit) {
  const auto start = std::chrono::steady_clock::now();
  if (Status status = module_.wait(limit); !status)
    return status;
  std::unique_lock lock(mutex_);
  const auto is_done = [&] { return !awaits_table(); };
  if (limit.count() < 0)
    changed_.wait(lock, is_done);
  else if (!changed_.wait_until(lock, start + limit, is_done))
    return {PERCH_PENDING, {}};
  return outcome_;
}

} // namespace perch::orc
