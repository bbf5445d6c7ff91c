#include "daemon/compiler/read/read.h"

#include "daemon/compiler/read/limits.h"
#include "daemon/compiler/read/llvm_option.h"
#include "support/text.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/TargetParser/Triple.h>

#include <mutex>

using namespace llvm;

namespace perch {
namespace {

using Parsed = Result<std::unique_ptr<Module>>;

constexpr const char* default_triple = "x86_64-unknown-linux-gnu";
constexpr const char* emit_flags = "-O2 -Xclang -disable-llvm-passes -fno-math-errno -g -S -emit-llvm";

std::string first_line(StringRef text) {
  return one_line(text.trim().split('\n').first.take_front(300));
}

/// Parsing fills in missing alignments from the data layout, so the default must be set before it starts.
std::optional<std::string> default_layout(StringRef name, StringRef layout) {
  const Triple triple(Triple(name).getArch() == Triple::nvptx64 ? name : default_triple);
  return layout.empty() ? std::optional(triple.computeDataLayout()) : std::nullopt;
}

/// The error for input whose `text` names a later LLVM, where `pattern` captures the major version.
std::optional<std::string> newer_llvm(StringRef text, StringRef pattern) {
  SmallVector<StringRef> match;
  unsigned major = 0;
  if (!Regex(pattern).match(text, &match) || match[1].getAsInteger(10, major) || major <= LLVM_VERSION_MAJOR)
    return std::nullopt;
  return "the IR is from LLVM " + std::to_string(major) + ", which is newer than Perch's LLVM " +
         std::to_string(LLVM_VERSION_MAJOR) + "; emit it with that version or an older one";
}

Parsed parse_bitcode(StringRef bytes, LLVMContext& context) {
  MemoryBufferRef buffer(bytes, "module");
  if (auto producer = expectedToOptional(getBitcodeProducerString(buffer)))
    if (auto error = newer_llvm(*producer, "^LLVM([0-9]+)"))
      return failure(*error);
  auto module = parseBitcodeFile(buffer, context, ParserCallbacks(default_layout));
  if (!module)
    return failure("the bitcode is truncated or invalid: " + first_line(toString(module.takeError())));
  return std::move(*module);
}

std::string as_utf8(StringRef bytes) {
  std::string text;
  ArrayRef<char> raw(bytes.data(), bytes.size());
  if (!hasUTF16ByteOrderMark(raw) || !convertUTF16ToUTF8String(raw, text)) {
    bytes.consume_front("\xEF\xBB\xBF");
    text = bytes.str();
  }
  // Some Windows tools end a file with Ctrl-Z.
  text.resize(StringRef(text).rtrim(StringRef("\x1A\0", 2)).size());
  return text;
}

std::string diagnose_text(StringRef text, const SMDiagnostic& diagnostic) {
  auto has_line = [&](StringRef pattern) { return Regex(pattern, Regex::Newline).match(text); };
  std::string detail =
      "line " + std::to_string(diagnostic.getLineNo()) + ": " + first_line(diagnostic.getMessage());
  if (text.contains('\0'))
    return "the input is not LLVM IR: it is binary, but not bitcode";
  if (has_line("^[ \t]*(define |declare |target |source_filename|; ModuleID|[@%][^ ]+ = )")) {
    if (auto error = newer_llvm(text, "lang version ([0-9]+)"))
      return *error + " (" + detail + ")";
    bool at_end = diagnostic.getLineNo() > static_cast<int>(text.rtrim().count('\n'));
    return (at_end ? "the IR is truncated or invalid: " : "the IR is invalid: ") + detail;
  }
  if (has_line("^(extern \"C\" |static |template .*)?__global__ "))
    return "the input is CUDA source, not LLVM IR; convert it with: clang-22 -x cuda --cuda-device-only "
           "--cuda-gpu-arch=sm_70 -O2 -S -emit-llvm FILE.cu -o FILE.ll";
  if (has_line("^[ \t]*(#[ \t]*(include|define|pragma)|(static|extern|int|void|float|double|long) .*\\()"))
    return std::string("the input is C or C++ source, not LLVM IR; convert it with: clang-22 ") + emit_flags +
           " FILE.c -o FILE.ll";
  return "the input is not LLVM IR: " + detail;
}

Parsed parse_text(StringRef bytes, LLVMContext& context) {
  std::string text = as_utf8(bytes);
  // What comes before is parsed all the same, since text that is not IR has a better error there.
  const std::size_t too_deep = find_excess_bracket(text);
  text.resize(std::min(text.size(), too_deep));
  SMDiagnostic diagnostic;
  auto module = parseAssembly(MemoryBufferRef(text, "module"), diagnostic, context, nullptr, default_layout);
  if (too_deep == text.size() &&
      (module || diagnostic.getLineNo() > static_cast<int>(StringRef(text).rtrim().count('\n'))))
    return failure(std::string(past_a_limit) + "line " + std::to_string(StringRef(text).count('\n') + 1) +
                   ": brackets nest more than " + std::to_string(deepest_nesting) + " deep");
  if (!module)
    return failure(diagnose_text(text, diagnostic));
  if (module->global_values().empty() && module->getTargetTriple().empty())
    return failure("the input is empty");
  return module;
}

Result<> check_target(Module& module, DeviceIr device_ir) {
  if (module.getTargetTriple().empty())
    module.setTargetTriple(Triple(default_triple));
  const Triple& triple = module.getTargetTriple();
  if (triple.getArch() == Triple::nvptx64)
    return device_ir == DeviceIr::accepted
               ? Result<>()
               : failure("the IR is for another architecture, " + first_line(triple.str()) +
                         "; a program runs such kernels with perch_launch");
  bool linux_abi = triple.isOSLinux() || triple.getOS() == Triple::UnknownOS;
  if (triple.getArch() != Triple::x86_64 || triple.isX32() || !linux_abi)
    return failure("the IR is for another architecture or system, " + first_line(triple.str()) +
                   "; Perch runs on " + default_triple);
  const DataLayout& layout = module.getDataLayout();
  if (layout.isBigEndian() || layout.getPointerSize() != 8)
    return failure("the IR's data layout is for another architecture: " +
                   first_line(module.getDataLayoutStr()));
  return {};
}

Result<> verify(Module& module) {
  std::string problems;
  raw_string_ostream stream(problems);
  bool broken_debug_info = false;
  if (verifyModule(module, &stream, &broken_debug_info))
    return failure("the IR is invalid: " + first_line(problems));
  if (broken_debug_info || getDebugMetadataVersionFromModule(module) != DEBUG_METADATA_VERSION)
    StripDebugInfo(module);
  return {};
}

} // namespace

Result<std::unique_ptr<Module>> read_module(std::string_view bytes, LLVMContext& context,
                                            DeviceIr device_ir) {
  // The automatic upgrade aborts on an invalid module. `verify` does its job instead.
  static std::once_flag once;
  std::call_once(once, [] { set_llvm_option("disable-auto-upgrade-debug-info", "true"); });

  bool bitcode = bytes.starts_with("BC\xC0\xDE") || bytes.starts_with("\xDE\xC0\x17\x0B");
  Parsed module = bitcode ? parse_bitcode(bytes, context) : parse_text(bytes, context);
  if (!module)
    return module;
  if (auto sound = check_target(**module, device_ir).and_then([&] { return verify(**module); }); !sound)
    return failure(sound.error());
  return module;
}

void name_unnamed_globals(Module& module) {
  unsigned unnamed = 0;
  for (GlobalValue& value : module.global_values())
    if (!value.hasName())
      value.setName("perch.unnamed." + Twine(unnamed++));
}

} // namespace perch
