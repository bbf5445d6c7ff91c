#include "cache/key.h"

#include "support/hash.h"

#include <set>

namespace perch {

Key compute_key(std::string_view module, const CompileOptions& options) {
  // Stops compiling when an option is added, so that none can be left out of the key.
  const auto& [entry_points, cpu_level, cache_class, gpu_arch, libdevice, force, exact_math, keep_host_ir,
               reassociate, choices, schedules, keep_jscop, embed, tunings] = options;
  const auto flag = [](bool on) { return on ? "1" : "0"; };

  FieldHasher hasher;
  hasher.add("codegen version", std::to_string(codegen_version)).add("module", module);
  for (const std::string_view name : std::set<std::string_view>(entry_points.begin(), entry_points.end()))
    hasher.add("entry point", name);
  hasher.add("cpu level", cpu_level)
      .add("cache class", cache_class)
      .add("gpu arch", gpu_arch)
      .add("libdevice", libdevice)
      .add("force", flag(force))
      .add("exact math", flag(exact_math))
      .add("reassociate", flag(reassociate))
      .add("keep host ir", flag(keep_host_ir))
      .add("choices", choices)
      .add("schedules", schedules)
      .add("keep jscop", flag(keep_jscop))
      .add("embed", flag(embed))
      .add("tunings", tunings);
  return to_hex(hasher.finish());
}

} // namespace perch
