#include "daemon/compiler/emit/ptx.h"

#include "daemon/compiler/nest/decline.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/read/llvm_option.h"
#include "daemon/compiler/read/read.h"
#include "proto/frame.h"
#include "support/descriptor.h"
#include "support/files.h"
#include "support/process.h"

#include <fmt/format.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Target/TargetMachine.h>

#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* oldest_recent_target = "sm_75"; // ptxas 13 knows none below it, but reads their PTX.
constexpr std::chrono::seconds ptxas_time{30};
constexpr unsigned first_version_with_shuffles = 60;

[[noreturn]] void reply(int channel, std::string_view text, int status) {
  ::_exit(write_frame(channel, text) ? status : EXIT_FAILURE);
}

[[noreturn]] void reply_with_error(void* channel, const char* message, bool /*crash_report*/) {
  reply(*static_cast<int*>(channel), message, EXIT_FAILURE);
}

void reply_if_error(const DiagnosticInfo* diagnostic, void* channel) {
  if (diagnostic->getSeverity() != DS_Error)
    return;
  std::string message;
  raw_string_ostream stream(message);
  DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  reply_with_error(channel, message.c_str(), false);
}

bool is_kernel(const GlobalValue& value) {
  const auto* function = dyn_cast<Function>(&value);
  return function && function->getCallingConv() == CallingConv::PTX_Kernel;
}

std::string generate_ptx(Module& kernels, const Target& target, const std::string& prefix) {
  const std::string& arch = target.options.gpu_arch;
  unsigned version = *ptx_version(arch);
  if (any_of(kernels, [](const Function& f) { return f.getName().starts_with("llvm.nvvm.shfl.sync"); }))
    version = std::max(version, first_version_with_shuffles);
  auto machine = target_machine(Triple("nvptx64-nvidia-cuda"), arch, fmt::format("+ptx{}", version));
  kernels.setTargetTriple(machine->getTargetTriple());
  kernels.setDataLayout(machine->createDataLayout());
  if (Result<> linked = link_libdevice(kernels, target.tools.libdevice); !linked)
    reportFatalUsageError(StringRef(linked.error()));
  for (GlobalValue& value : kernels.global_values())
    if (!value.isDeclaration() && !is_kernel(value))
      value.setLinkage(GlobalValue::InternalLinkage);
  // The kernels have their wide loads already. The first pass would take them apart, and the second would
  // widen others over bytes that the program never reads.
  set_llvm_option("disable-vector-combine", "true");
  set_llvm_option("disable-nvptx-load-store-vectorizer", "true");
  optimise(kernels, *machine);

  for (GlobalValue& value : kernels.global_values()) {
    if (value.isDeclaration() && !value.getName().starts_with("llvm.") && !value.use_empty())
      reportFatalUsageError("libdevice lacks " + value.getName());
    if (value.hasLocalLinkage())
      value.setName(prefix + value.getName());
  }
  return generate_code(kernels, *machine, CodeFormat::assembly);
}

/// The cubin, or ptxas's first complaint.
Result<std::string> run_ptxas(const std::string& ptxas, const std::string& arch, const char* level,
                              const std::string& ptx, bool& interrupted) {
  auto folder = TemporaryFolder::create();
  if (!folder)
    throw std::runtime_error(folder.error());
  std::string input = folder->path() + "/kernel.ptx";
  std::string output = folder->path() + "/kernel.cubin";
  if (auto written = write_file(input, ptx); !written)
    throw std::runtime_error(written.error());
  // Not on the wall clock: a busy machine must not cost a nest its kernels. A hang meets the compile's limit.
  Result<Finished> run =
      run_program({{ptxas, "-arch=" + arch, level, "-o", output, input}}, {}, {.processor_time = ptxas_time});
  interrupted |= !run || run->ending != Ending::exited;
  if (!run)
    return failure(run.error());
  if (run->succeeded())
    return read_file(output);
  std::string complaint = StringRef(run->errors).trim().split('\n').first.str();
  if (auto at = complaint.find(input); at != std::string::npos)
    complaint.erase(at, folder->path().size() + 1);
  return failure(complaint.empty() ? "it " + describe_ending(*run) : complaint);
}

} // namespace

std::string run_isolated(LLVMContext& context, function_ref<std::string()> job) {
  auto ends = socket_pair();
  pid_t child = ends ? ::fork() : -1;
  if (child < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start the PTX back end");
  if (child == 0) {
    int channel = ends->second.get();
    install_fatal_error_handler(reply_with_error, &channel);
    context.setDiagnosticHandlerCallBack(reply_if_error, &channel);
    [&]() noexcept { reply(channel, job(), EXIT_SUCCESS); }();
  }
  ends->second.reset();
  Result<std::string> text = read_frame(ends->first.get());
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (text && status == 0)
    return *text;
  std::string cause =
      WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status)) : text.value_or("it gave no answer");
  throw Decline("back end",
                "the PTX back end rejected the kernel: " + StringRef(cause).trim().split('\n').first.str());
}

Result<> link_libdevice(Module& kernels, const std::string& path) {
  if (none_of(kernels, [](const Function& function) { return function.getName().starts_with("__nv_"); }))
    return {};
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> library = getLazyIRFileModule(path, diagnostic, kernels.getContext());
  if (!library)
    return failure("cannot read libdevice at " + path + ": " + diagnostic.getMessage().str());
  library->setTargetTriple(kernels.getTargetTriple());
  library->setDataLayout(kernels.getDataLayout());
  Linker::linkModules(kernels, std::move(library), Linker::LinkOnlyNeeded);
  // libdevice asks these, and approximates unless told otherwise.
  set_llvm_option("nvvm-reflect-add", "__CUDA_PREC_SQRT=1");
  set_llvm_option("nvvm-reflect-add", "__CUDA_PREC_DIV=1");
  return {};
}

std::string PtxBackEnd::compile(Module& kernels, const std::string& prefix) const {
  verify_generated(kernels);
  return run_isolated(kernels.getContext(), [&] { return generate_ptx(kernels, target_, prefix); });
}

const std::string& PtxBackEnd::ptxas_target() {
  if (ptxas_target_)
    return *ptxas_target_;
  const std::string& arch = target_.options.gpu_arch;
  unsigned version = version_ ? version_ : *ptx_version(arch);
  std::string empty =
      fmt::format(".version {}.{}\n.target {}\n.address_size 64\n", version / 10, version % 10, arch);
  if (!target_.tools.ptxas.empty())
    for (const std::string& candidate : {arch, std::string(oldest_recent_target)})
      if (run_ptxas(target_.tools.ptxas, candidate, "-O1", empty, interrupted_))
        return ptxas_target_.emplace(candidate);
  return ptxas_target_.emplace();
}

std::string PtxBackEnd::assemble(const std::string& ptx) {
  if (ptxas_target().empty())
    return {};
  // For another target it only checks, which takes a fifth less time with little optimisation.
  const bool kept = ptxas_target() == target_.options.gpu_arch;
  Result<std::string> cubin =
      run_ptxas(target_.tools.ptxas, ptxas_target(), kept ? "-O3" : "-O1", ptx, interrupted_);
  if (!cubin)
    throw Decline("ptxas", "ptxas rejected the kernel: " + cubin.error());
  return kept ? *cubin : std::string();
}

} // namespace perch::compiler
