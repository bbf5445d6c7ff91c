#include "daemon/compiler/cpu/machine.h"

#include <llvm/ADT/StringExtras.h>

namespace perch::compiler::cpu {

Machine machine_for(const CompileOptions& options) {
  Machine machine;
  if (options.cpu_level == "x86-64-v3")
    machine = {.vector_bytes = 32, .fuses = true};
  else if (options.cpu_level == "x86-64-v4")
    machine = {.vector_bytes = 64, .vector_registers = 32, .fuses = true};

  // "l1=32k,l2=512k"
  for (llvm::StringRef field : llvm::split(options.cache_class, ',')) {
    auto [name, size] = field.split('=');
    long kilobytes = 0;
    if (!size.consume_back("k") || size.getAsInteger(10, kilobytes))
      continue;
    if (name == "l1" && kilobytes >= 8 && kilobytes <= 256)
      machine.l1_bytes = kilobytes << 10;
    if (name == "l2" && kilobytes >= 128)
      machine.l2_bytes = std::min(kilobytes, 4096L) << 10;
  }
  return machine;
}

} // namespace perch::compiler::cpu
