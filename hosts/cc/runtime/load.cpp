// libperch-embedded.so: the part of libperch that runs an artifact, for programs that carry both.

#include "client/cpu/workers.h"
#include "client/guest/log.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"
#include "client/runtime/table.h"
#include "perch/perch.h"
#include "proto/embedding.h"
#include "support/hash.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <list>

namespace perch::embedding {
namespace {

/// A library that is closed and opened again finds its earlier entry, so that memory does not grow.
struct Entry {
  std::string identity;
  std::vector<void*> functions;
  Loaded loaded;
};

constinit std::list<Entry>* entries =
    nullptr; // Under lock_state. Never destroyed, since code may run at exit.

/// One for the process, and left open, so that all modules are in one report.
perch_client* the_client() {
  static constinit perch_client* client = nullptr;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    cpu::use_plain_threads();
    if (perch_open(nullptr, &client) != PERCH_OK) {
      const QuietWrites quiet;
      std::fprintf(stderr, "perch: %s; the original loops run\n", perch_last_error());
    }
  });
  return client;
}

void* resolve(void* context, const char* name) {
  for (const Symbol* symbol = static_cast<const Module*>(context)->imports; symbol->name; ++symbol)
    if (std::strcmp(symbol->name, name) == 0)
      return symbol->address;
  return nullptr;
}

std::string identity_of(const Module& module) {
  FieldHasher hasher;
  hasher.add("name", module.name).add("artifact", {module.artifact.data, module.artifact.size});
  for (const Symbol* symbol = module.imports; symbol->name; ++symbol)
    hasher.add("import", std::to_string(reinterpret_cast<std::uintptr_t>(symbol->address)));
  return to_hex(hasher.finish());
}

const Loaded* recall(const std::string& identity) {
  const auto lock = lock_state();
  if (!entries)
    entries = new std::list<Entry>;
  const auto found = std::ranges::find(*entries, identity, &Entry::identity);
  return found == entries->end() ? nullptr : &found->loaded;
}

const Loaded* load(const Module& module) {
  perch_client* const client = the_client();
  if (!client)
    return nullptr;
  Entry entry{identity_of(module)};
  if (const Loaded* known = recall(entry.identity))
    return known;

  const perch_module_options options{.size = sizeof options,
                                     .name = module.name,
                                     .resolve = resolve,
                                     .context = const_cast<Module*>(&module)};
  perch_module* loaded = nullptr;
  if (perch_load(client, module.artifact.data, module.artifact.size, &options, &loaded) != PERCH_OK)
    return nullptr;
  for (std::size_t i = 0; i < perch_function_count(loaded); ++i) {
    perch_function function = nullptr;
    if (perch_lookup(loaded, perch_function_name(loaded, i), &function) != PERCH_OK)
      return nullptr;
    entry.functions.push_back(reinterpret_cast<void*>(function));
  }
  const auto lock = lock_state();
  Entry& kept = entries->emplace_back(std::move(entry));
  kept.loaded = {&runtime_table, kept.functions.data()};
  return &kept.loaded;
}

} // namespace

extern "C" [[gnu::visibility("default")]] const Loaded* perch_load_embedded(const Module* module) noexcept {
  return shielded([&] { return load(*module); }, []() -> const Loaded* { return nullptr; });
}

} // namespace perch::embedding
