// Each of the kit's programs links to this library. If PERCH_KIT_ARTIFACT names a file, it is loaded and its
// functions are swapped in before main. Otherwise the program runs as it was written.
#include "hosts/orc/layer/binding.h"
#include "kit/table_name.h"
#include "support/files.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

namespace perch::kit {
namespace {

Result<> swap_in(const char* path) {
  const auto* table = static_cast<const orc::SymbolTable*>(dlsym(RTLD_DEFAULT, table_name));
  if (table == nullptr)
    return failure(std::string("the program does not export ") + table_name);
  const auto artifact = read_file(path);
  if (!artifact)
    return failure(artifact.error());

  // Left open, so that libperch writes PERCH_REPORT at exit.
  static perch_client* client = nullptr;
  if (perch_open(nullptr, &client) != PERCH_OK)
    return failure(perch_last_error());
  orc::Binding binding;
  binding.load(Client::borrow(client), path, *artifact);
  binding.attach(*table);
  if (const Status status = binding.wait(); !status)
    return failure(status.message);
  return {};
}

[[gnu::constructor]] void before_main() {
  const char* path = std::getenv("PERCH_KIT_ARTIFACT");
  if (path == nullptr)
    return;
  // An ordinary host would carry on without the artifact, but then the kit would check nothing.
  if (const auto swapped = swap_in(path); !swapped) {
    std::fprintf(stderr, "cannot load the artifact: %s\n", swapped.error().c_str());
    std::_Exit(EXIT_FAILURE);
  }
}

} // namespace
} // namespace perch::kit
