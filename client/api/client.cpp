#include "client/api/client.h"

#include "client/api/report.h"
#include "client/cpu/exit_gate.h"
#include "client/device/gate.h"
#include "client/device/session.h"
#include "client/guest/shield.h"
#include "support/files.h"

#include <cstdlib>

namespace perch {
namespace {

/// Under lock_state. Shared, so that the exit handler and a thread that closes a client can both use it.
constinit std::vector<std::shared_ptr<Client>>* open_clients = nullptr;

std::vector<std::shared_ptr<Module>> modules_of(const Client& client) {
  const auto lock = lock_state();
  return client.modules;
}

/// There is nobody to return an error to.
void write_last_report(const Client& client) noexcept {
  shielded([&] {
    if (const Result<> written = write_report_file(client); !written)
      client.settings->policy.log.write(LogLevel::error, written.error());
  });
}

void retire_module(Module& module, Parting parting) {
  stop_calling_host(module);
  if (module.published && module.resolution.instance && !module.retired.exchange(true))
    retire(module.resolution.instance, parting);
  reclaim_retired();
}

void at_exit() {
  shielded([] {
    auto lock = lock_state();
    const std::vector<std::shared_ptr<Client>> clients = *open_clients;
    lock.unlock();
    for (const std::shared_ptr<Client>& client : clients)
      write_last_report(*client);
  });
  shielded(wind_down);
}

} // namespace

Client* open_client(Settings settings) {
  watch_for_fork();
  gpu::watch_main_thread();
  cpu::watch_main_thread();
  const auto client = std::make_shared<Client>(std::make_shared<const Settings>(std::move(settings)));
  auto lock = lock_state();
  const bool first = !open_clients;
  if (first)
    open_clients = new std::vector<std::shared_ptr<Client>>{client};
  else
    open_clients->push_back(client);
  lock.unlock();
  if (first)
    std::atexit(at_exit);
  return client.get();
}

void close_client(Client* client) {
  // By index, which allocates nothing: the promise about the resolver holds even when memory has run out.
  for (std::size_t i = 0;; ++i) {
    auto lock = lock_state();
    if (i >= client->modules.size())
      break;
    const std::shared_ptr<Module> module = client->modules[i];
    client->closing = true;
    lock.unlock();
    retire_module(*module, Parting::may_call);
  }
  write_last_report(*client);
  shielded([&] { trim_device(*client); });

  std::shared_ptr<Client> last; // Outlives the lock, which destroying a module takes.
  const auto lock = lock_state();
  const auto found = std::ranges::find(*open_clients, client, &std::shared_ptr<Client>::get);
  last = std::move(*found);
  open_clients->erase(found);
}

std::shared_ptr<Module> add_module(Client& client, const perch_module_options& options) {
  auto module = std::make_shared<Module>();
  module->client = &client;
  module->settings = client.settings;
  module->name = options.name ? options.name : "";
  module->resolve = options.resolve;
  module->on_ready = options.on_ready;
  module->on_miss = options.on_miss;
  module->context = options.context;
  const auto lock = lock_state();
  client.modules.push_back(module);
  return module;
}

void release_module(Module& module, Parting parting) {
  const std::shared_ptr<Module> last = module.shared_from_this(); // Outlives the lock, as above.
  retire_module(module, parting);
  const bool reported = !module.settings->report_file.empty();
  const Instance* const instance = module.published ? module.resolution.instance.get() : nullptr;
  if (reported && (!instance || (instance->handed_out && parting == Parting::may_call)))
    return; // Its calls go on being counted.
  std::shared_ptr<Module> stand_in = reported ? stand_in_for(module) : nullptr;
  const auto lock = lock_state();
  if (module.client->closing)
    return;
  // From the back, where a short-lived module is.
  std::vector<std::shared_ptr<Module>>& modules = module.client->modules;
  const auto found = std::find(modules.rbegin(), modules.rend(), last);
  if (found != modules.rend() && stand_in)
    *found = std::move(stand_in);
  else if (found != modules.rend())
    modules.erase(std::next(found).base());
}

bool has_pending_module(const Client& client) {
  return std::ranges::any_of(modules_of(client), [](const std::shared_ptr<Module>& module) {
    return !resolution_of(*module) && is_wanted(*module);
  });
}

void trim_device(const Client& client) {
  reclaim_retired();
  // An artifact that was loaded from bytes may be for either.
  for (const gpu::Api api : {gpu::Api::cuda, gpu::Api::opencl})
    gpu::trim(gpu::find_device(client.settings->policy.drivers, api));
}

Result<> write_report_file(const Client& client) {
  const std::string& path = client.settings->report_file;
  if (path.empty() || client.fork_depth != fork_depth())
    return {};
  const QuietWrites quiet;
  return write_file(path, report_on(modules_of(client)));
}

} // namespace perch
