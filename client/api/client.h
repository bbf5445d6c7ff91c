// Clients, and what is done for those that are still open when the process exits.
#pragma once

#include "client/api/module.h"
#include "client/fetch/retirement.h"

namespace perch {
struct PrefetchQueue;
} // namespace perch

struct perch_client {
  std::shared_ptr<const perch::Settings> settings;
  const std::uint32_t fork_depth = perch::fork_depth(); // The report file is the opening process's.

  /// Under lock_state. Released ones, or their stand-ins, stay only if there is a report file.
  std::vector<std::shared_ptr<perch_module>> modules;
  bool closing = false; // Then all stay, even one that its own callback releases.

  std::shared_ptr<perch::PrefetchQueue> prefetches; // Under lock_state. Made when first needed.
};

namespace perch {

using Client = perch_client;

Client* open_client(Settings settings);
void close_client(Client* client);

std::shared_ptr<Module> add_module(Client& client, const perch_module_options& options);
void release_module(Module& module, Parting parting = Parting::may_call);

bool has_pending_module(const Client& client);

/// Frees what is pooled on its device, and the code that was waiting to be unloaded.
void trim_device(const Client& client);

Result<> write_report_file(const Client& client);

} // namespace perch
