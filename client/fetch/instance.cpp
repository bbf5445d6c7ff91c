#include "client/fetch/instance.h"

#include "client/guest/process.h"
#include "client/runtime/kept.h"
#include "client/runtime/table.h"
#include "support/host_cpu.h"

#include <dlfcn.h>

namespace perch {
namespace {

Result<abi::Header*> find_header(const Library& library) {
  auto* const header = static_cast<abi::Header*>(dlsym(library.get(), abi::header_symbol));
  if (!header)
    return failure(std::string("the artifact's native code has no ") + abi::header_symbol);
  if (header->version == 0 || header->version > abi::version)
    return failure("the artifact has ABI version " + std::to_string(header->version) +
                   ", but this libperch has " + std::to_string(abi::version));
  if (header->version == 1 && !admit_unaware_code())
    return failure(
        "the artifact is from an earlier Perch, and knows nothing of kept memory; compile it again");
  if (header->runtime)
    return failure("the dynamic loader gave a copy of the artifact that is already in use");
  return header;
}

void destroy(Instance* instance) noexcept {
  for (abi::Region& region : instance->regions)
    gpu::unload(region.program);
  delete instance;
}

} // namespace

Result<std::vector<void*>> resolve_imports(const std::vector<Import>& imports, const Resolve& resolve) {
  std::vector<void*> addresses;
  for (const Import& symbol : imports) {
    Result<void*> address = resolve(symbol.name);
    if (!address)
      return failure(address.error());
    if (!*address && !symbol.defined)
      address = dlsym(RTLD_DEFAULT, symbol.name.c_str());
    if (!*address && !symbol.weak)
      return failure(
          "the host gave no address for " + symbol.name +
          (symbol.defined ? ", which the module defines" : ", and no library in the process has it"));
    addresses.push_back(*address);
  }
  return addresses;
}

Result<InstancePointer> instantiate(std::shared_ptr<const Artifact> shared, const Policy& policy,
                                    const Resolve& resolve) {
  InstancePointer instance(new Instance{std::move(shared), policy}, destroy);
  const Artifact& artifact = *instance->artifact;
  if (artifact.native.empty() && artifact.functions.empty())
    return instance;
  if (!host_supports(artifact.cpu_level))
    return failure("the artifact needs a CPU of level " + artifact.cpu_level + ", but this one is " +
                   host_cpu_level());

  const Result<std::vector<void*>> imports = resolve_imports(artifact.imports, resolve);
  if (!imports)
    return failure(imports.error());
  if (is_exiting())
    return failure("the process is exiting");
  Result<Library> library = load_library(artifact.native);
  if (!library)
    return failure(library.error());
  instance->library = std::move(*library);
  const Result<abi::Header*> found = find_header(instance->library);
  if (!found)
    return failure(found.error());

  abi::Header& header = **found;
  header.runtime = &runtime_table;
  for (std::size_t i = 0; i < artifact.regions.size(); ++i)
    header.regions[i] = &instance->regions.emplace_back(artifact, artifact.regions[i], instance->policy);
  for (abi::Region& region : instance->regions)
    region.program.owner = instance;
  std::ranges::copy(*imports, header.imports);
  instance->functions = header.functions;
  instance->imports = header.imports;
  if (std::ranges::any_of(artifact.regions, &RegionInfo::is_variant))
    instance->variants = header.variants;
  found_families(*instance);
  return instance;
}

} // namespace perch
