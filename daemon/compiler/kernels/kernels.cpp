// The stages for a module of device IR, in order.

#include "daemon/compiler/kernels/kernels.h"

#include "daemon/compiler/choose/rejection.h"
#include "daemon/compiler/emit/ptx.h"
#include "daemon/compiler/kernels/describe.h"
#include "daemon/compiler/kernels/prepare.h"
#include "daemon/compiler/nest/decline.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/read/read.h"
#include "proto/opencl_target.h"

#include <fmt/format.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned usual_version = 63;  // Has all of CUDA's warp functions.
constexpr unsigned recent_version = 78; // Has the atomics, fences and stack that LLVM may want.

struct GpuTarget {
  std::string arch;
  unsigned least_version = 0;  // Of PTX, times ten.
  unsigned stated_version = 0; // The module's, which is just the latest that its toolkit knew.
};

unsigned number_after(StringRef text, StringRef prefix) {
  unsigned number = 0;
  return text.consume_front(prefix) && !text.consumeInteger(10, number) ? number : 0;
}

/// The source may have tested __CUDA_ARCH__, so the module's own target stands if it is the later one.
GpuTarget choose_target(const Module& module, const CompileOptions& options) {
  GpuTarget chosen{options.gpu_arch};
  for (const Function& function : module) {
    const StringRef own = function.getFnAttribute("target-cpu").getValueAsString();
    if (number_after(own, "sm_") >= number_after(chosen.arch, "sm_"))
      chosen.arch = own;
    for (const StringRef feature : split(function.getFnAttribute("target-features").getValueAsString(), ','))
      chosen.stated_version = std::max(chosen.stated_version, number_after(feature, "+ptx"));
  }
  // A target such as sm_90a has features of its own, and is later than the plain one.
  const StringRef plain = StringRef(chosen.arch).rtrim("af");
  const Result<unsigned> version = ptx_version(plain);
  if (!version)
    throw Rejection("the module is for an " + version.error());
  chosen.least_version =
      std::max({*version, usual_version, plain == chosen.arch ? 0 : chosen.stated_version});
  return chosen;
}

std::unique_ptr<TargetMachine> machine_for(const std::string& arch, unsigned version) {
  return target_machine(Triple("nvptx64-nvidia-cuda"), arch, fmt::format("+ptx{}", version));
}

bool has_inline_assembly(const Module& module) {
  return any_of(module, [](const Function& function) {
    return any_of(instructions(function), [](const Instruction& instruction) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      return call && call->isInlineAsm();
    });
  });
}

void generate(Module& module, const Target& target, unsigned version, DeviceModule& result) {
  const auto machine = machine_for(target.options.gpu_arch, version);
  result.ptx = run_isolated(module.getContext(),
                            [&] { return generate_code(module, *machine, CodeFormat::assembly); });
  result.cubin = PtxBackEnd(target, version).assemble(result.ptx);
}

/// A driver refuses PTX that is newer than itself, so an early version is tried first. Only ptxas can tell
/// whether that will do for inline assembly.
void generate(Module& module, const Target& target, const GpuTarget& gpu, DeviceModule& result) {
  const unsigned later = std::max({gpu.least_version, gpu.stated_version, recent_version});
  const bool unchecked = target.tools.ptxas.empty() && has_inline_assembly(module);
  for (const unsigned version :
       {unchecked ? std::max(gpu.least_version, gpu.stated_version) : gpu.least_version, later})
    try {
      return generate(module, target, version, result);
    } catch (const Decline& why) {
      if (version == later)
        throw Rejection(why.message);
    }
}

} // namespace

Artifact compile_kernels(Module& module, const Target& requested, std::string_view dump) {
  const auto show = [&](std::string_view stage) {
    if (dump == stage)
      errs() << text(module);
  };
  if (requested.options.embed)
    throw Rejection("device IR cannot go into an object file; load it with perch_submit");
  if (Result<> known = check_gpu_arch(requested.options.gpu_arch); !known)
    throw Rejection(known.error());
  show("read");

  // Hand-written kernels are CUDA's, whichever device the host's nests go to.
  Target target = requested;
  const bool for_opencl = opencl_target(target.options.gpu_arch).has_value();
  if (for_opencl)
    target.options.gpu_arch = CompileOptions().gpu_arch;
  const GpuTarget gpu = choose_target(module, target.options);
  target.options.gpu_arch = gpu.arch;
  const auto machine = machine_for(gpu.arch, gpu.least_version);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());

  const Interface interface = find_interface(module, target.options.entry_points);
  DeviceModule result = name_interface(interface);
  StripDebugInfo(module);
  prepare_functions(module, target);
  expose_only(interface, module);
  optimise(module, *machine);
  show("normalise");

  if (for_opencl &&
      any_of(module, [](const Function& f) { return f.isDeclaration() && f.getName().starts_with("__nv_"); }))
    throw Rejection("these hand-written kernels need libdevice, which an OpenCL target does without; choose "
                    "a GPU target such as sm_70");
  check_defined(module, interface, target);
  describe_interface(interface, result);
  generate(module, target, gpu, result);

  Artifact artifact{.gpu_arch = gpu.arch, .cpu_level = target.options.cpu_level};
  for (const DeviceKernel& kernel : result.kernels)
    artifact.unchanged.push_back(kernel.name.symbol);
  artifact.device_module = encode(result);
  return artifact;
}

} // namespace perch::compiler
