#include "client/api/error.h"
#include "client/api/module.h"

#include <algorithm>

using namespace perch;

perch_status perch_rebind(perch_module* module, perch_resolver resolve, void* context) {
  return entry([&] {
    if (!module || !resolve)
      return null_argument("perch_rebind");
    if (const perch_status status = status_of(*module); status != PERCH_OK)
      return status;
    const Instance& instance = *resolution_of(*module)->instance;
    // Its code may be running by then, and a specialisation may have copied the addresses.
    if (instance.handed_out)
      return fail(PERCH_INVALID_ARGUMENT, "perch_rebind must come before perch_lookup");
    if (!instance.imports) // It has no code.
      return PERCH_OK;
    const Result<std::vector<void*>> addresses = resolve_imports(
        instance.artifact->imports, [&](const std::string& name) { return resolve(context, name.c_str()); });
    if (!addresses) {
      module->settings->policy.log.write(LogLevel::warn, addresses.error());
      return fail(PERCH_UNAVAILABLE, addresses.error());
    }
    std::ranges::copy(*addresses, instance.imports);
    return PERCH_OK;
  });
}
