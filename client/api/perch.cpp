// The C API: checks arguments, and lets no exception out.
#include "perch/perch.h"

#include "client/api/client.h"
#include "client/api/error.h"
#include "client/api/module_options.h"
#include "client/api/report.h"
#include "client/guest/shield.h"
#include "client/prefetch/queue.h"

#include <cstring>

struct perch_options {
  perch::Options values;
};

using namespace perch;

namespace {

/// What perch_submit and perch_load share. `start` is given the module, which is released if it fails.
perch_status create_module(const char* function, perch_client* client, const void* data, std::size_t size,
                           const perch_module_options* given, perch_module** handle, const auto& start) {
  return entry([&] {
    if (handle)
      *handle = nullptr;
    if (!client || !handle || (!data && size > 0))
      return null_argument(function);
    const Result<perch_module_options> options = read_module_options(given);
    if (!options)
      return fail(PERCH_INVALID_ARGUMENT, options.error());
    const std::shared_ptr<Module> module = add_module(*client, *options);
    *handle = module.get();
    const perch_status status =
        entry([&] { return start(module, *options, {static_cast<const char*>(data), size}); });
    if (status != PERCH_OK) {
      *handle = nullptr;
      if (is_wanted(*module)) // Its resolver may have released it.
        release_module(*module);
    }
    return status;
  });
}

const std::vector<std::string>* replaced_functions(const perch_module* module) {
  if (!module || !module->published || !module->resolution.instance)
    return nullptr;
  return &module->resolution.instance->artifact->functions;
}

} // namespace

const char* perch_version(void) {
  return PERCH_VERSION;
}

perch_options* perch_options_new(void) {
  const Shield shield;
  return new (std::nothrow) perch_options;
}

perch_status perch_options_set(perch_options* options, const char* name, const char* value) {
  return entry([&] {
    if (!options || !name || !value)
      return null_argument("perch_options_set");
    if (const Result<> checked = check_option(name, value); !checked)
      return fail(PERCH_INVALID_ARGUMENT, checked.error());
    options->values.insert_or_assign(name, value);
    return PERCH_OK;
  });
}

void perch_options_free(perch_options* options) {
  const Shield shield;
  delete options;
}

perch_status perch_open(const perch_options* options, perch_client** client) {
  return entry([&] {
    if (!client)
      return null_argument("perch_open");
    *client = nullptr;
    Result<Settings> settings = read_settings(options ? options->values : Options());
    if (!settings)
      return fail(PERCH_INVALID_ARGUMENT, settings.error());
    *client = open_client(std::move(*settings));
    return PERCH_OK;
  });
}

void perch_close(perch_client* client) {
  if (!client)
    return;
  shielded([&] {
    if (client->prefetches)
      drop_prefetches(*client->prefetches);
    close_client(client);
  });
}

perch_status perch_submit(perch_client* client, const void* ir, size_t size,
                          const perch_module_options* options, perch_module** module) {
  const auto start = [](const std::shared_ptr<Module>& created, const perch_module_options& chosen,
                        std::string_view bytes) {
    Result<CompileOptions> compile = compile_options_for(*created->settings, chosen);
    if (!compile)
      return fail(PERCH_INVALID_ARGUMENT, compile.error());
    return fetch_in_background(created, {std::string(bytes), std::move(*compile)})
               ? PERCH_OK
               : fail(PERCH_SYSTEM_ERROR, "cannot start a thread");
  };
  return create_module("perch_submit", client, ir, size, options, module, start);
}

perch_status perch_load(perch_client* client, const void* artifact, size_t size,
                        const perch_module_options* options, perch_module** module) {
  const auto start = [](const std::shared_ptr<Module>& created, const perch_module_options&,
                        std::string_view bytes) {
    load_from_bytes(*created, bytes);
    return created->published ? status_of(*created)
                              : fail(PERCH_UNAVAILABLE, "the resolver released the module");
  };
  return create_module("perch_load", client, artifact, size, options, module, start);
}

perch_status perch_wait(perch_module* module, int64_t milliseconds) {
  // The callback may release the module meanwhile.
  return entry([&] {
    return module ? wait_for(*module->shared_from_this(), milliseconds) : null_argument("perch_wait");
  });
}

perch_status perch_lookup(perch_module* module, const char* name, perch_function* function) {
  return entry([&] {
    if (function)
      *function = nullptr;
    return module && name && function ? look_up(*module, name, *function) : null_argument("perch_lookup");
  });
}

size_t perch_function_count(perch_module* module) {
  const std::vector<std::string>* const names = replaced_functions(module);
  return names ? names->size() : 0;
}

const char* perch_function_name(perch_module* module, size_t index) {
  const std::vector<std::string>* const names = replaced_functions(module);
  return names && index < names->size() ? (*names)[index].c_str() : nullptr;
}

void perch_release(perch_module* module) {
  if (module)
    shielded([&] { release_module(*module); });
}

perch_status perch_report(perch_module* module, char** json) {
  return entry([&] {
    if (json)
      *json = nullptr;
    if (!module || !json)
      return null_argument("perch_report");
    const std::shared_ptr<Module> only = module->shared_from_this();
    *json = strdup(report_on({&only, 1}).c_str());
    return *json ? PERCH_OK : fail(PERCH_SYSTEM_ERROR, "out of memory");
  });
}

perch_status perch_remarks(perch_module* module, char** json) {
  return entry([&] {
    if (json)
      *json = nullptr;
    if (!module || !json)
      return null_argument("perch_remarks");
    if (const perch_status status = status_of(*module); status != PERCH_OK)
      return status;
    *json = strdup(remarks_on(*resolution_of(*module)->instance->artifact).c_str());
    return *json ? PERCH_OK : fail(PERCH_SYSTEM_ERROR, "out of memory");
  });
}

perch_status perch_write_report(perch_client* client) {
  return entry([&] {
    if (!client)
      return null_argument("perch_write_report");
    const Result<> written = write_report_file(*client);
    return written ? PERCH_OK : fail(PERCH_SYSTEM_ERROR, written.error());
  });
}

uint64_t perch_mismatch_count(perch_client* client) {
  return client ? client->settings->policy.mismatches->load() : 0;
}

void perch_free(char* text) {
  const Shield shield;
  std::free(text);
}
