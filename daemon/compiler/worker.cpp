// perch-worker: one compile in one process. perchd runs it with --serve; a person runs it on a file.

#include "daemon/compiler/compile.h"
#include "daemon/compiler/read/guard.h"
#include "daemon/compiler/read/limits.h"
#include "daemon/sandbox/sandbox.h"
#include "proto/choice_flags.h"
#include "proto/frame.h"
#include "proto/opencl_target.h"
#include "proto/part.h"
#include "proto/reasons.h"
#include "support/files.h"
#include "support/text.h"
#include "support/toolchain.h"

#include <CLI/CLI.hpp>

#include <chrono>
#include <csignal>
#include <sys/prctl.h>
#include <unistd.h>

namespace perch::compiler {
namespace {

CompileReply rejection(const std::string& error) {
  return {.status = CompileStatus::rejected,
          .error = error,
          .reason = std::string(error.starts_with(past_a_limit) ? reasons::too_large : reasons::bad_request)};
}

std::string complaint(const std::string& error) {
  return "perch-worker: " + error + "\n";
}

CompileReply answer(const CompileRequest& request, Tools tools, std::span<const Tuning> tunings, Parts parts,
                    std::string_view dump) {
  if (const std::string& choice = request.options.libdevice;
      !choice.empty() && !opencl_target(request.options.gpu_arch)) {
    tools.libdevice = find_libdevice(choice);
    if (tools.libdevice.empty() && choice != "none")
      return rejection("there is no libdevice at " + one_line(choice));
  }
  // An object file depends on its inputs alone, so the cache's tunings are not for it. Nor are they for a
  // daemon that has passed a request on with its own.
  const Result<TuningChange> given = decode_tuning_change(request.options.tunings);
  if (!given)
    return rejection(given.error());
  if (request.options.embed || !request.options.tunings.empty())
    tunings = given->store;
  auto start = std::chrono::steady_clock::now();
  try {
    Result<Artifact> artifact = compile(request.module, {request.options, tools}, tunings, parts, dump);
    if (!artifact)
      return rejection(artifact.error());
    auto elapsed =
        std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
    return {.status = CompileStatus::compiled,
            .artifact = encode(*artifact),
            .compile_microseconds = static_cast<std::uint64_t>(elapsed.count())};
  } catch (const std::exception& fault) {
    return {.status = CompileStatus::failed, .error = one_line(fault.what())};
  }
}

Result<> serve(const Tools& tools, const SandboxSettings& sandbox) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (const Result<> entered = enter_sandbox(sandbox, {tools.libdevice, tools.ptxas, tools.linker});
      !entered) {
    std::fputs(complaint("the sandbox is required: " + entered.error()).c_str(), stderr);
    std::exit(no_sandbox_status);
  }
  // Whatever a library prints must not end up in the reply.
  int replies = ::dup(STDOUT_FILENO);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  set_last_words(
      {replies, [](const std::string& error) { return to_frame(encode(rejection(error))); }, EXIT_SUCCESS});
  return read_frame(STDIN_FILENO).and_then(decode_request).and_then([&](const CompileRequest& request) {
    // A daemon of the first release sends no second frame, and one that keeps no parts no third.
    const TuningChange known =
        read_frame(STDIN_FILENO).and_then(decode_tuning_change).value_or(TuningChange());
    const bool offered = read_frame(STDIN_FILENO).value_or("") == parts_offer;
    return write_frame(replies, encode(answer(request, tools, known.store,
                                              offered ? Parts(STDIN_FILENO, replies) : Parts(), {})));
  });
}

Result<> compile_file(const std::string& path, const CompileOptions& options, const Tools& tools,
                      const std::string& dump, const std::string& output) {
  set_last_words({STDERR_FILENO, complaint, EXIT_FAILURE});
  return read_file(path).and_then([&](std::string module) -> Result<> {
    CompileReply reply = answer({std::move(module), options}, tools, {}, {}, dump);
    if (reply.status != CompileStatus::compiled)
      return failure(reply.error);
    return output.empty() ? Result<>() : write_file(output, reply.artifact);
  });
}

int run(int argc, char** argv) {
  CLI::App app("Compiles one module of LLVM IR, without the daemon or the cache.", "perch-worker");
  bool serving = false;
  std::string module;
  std::string dump;
  std::string output;
  Tools tools;
  CompileOptions options;
  CLI::Option* serve_flag = app.add_flag("--serve", serving, "Answer one request frame from standard input");
  app.add_option("--libdevice", tools.libdevice, "A path, or none");
  app.add_option("--ptxas", tools.ptxas, "A path, or none");
  app.add_option("--linker", tools.linker, "A path");
  std::string mode = "off";
  SandboxSettings sandbox;
  app.add_option("--sandbox", mode, "With $TMPDIR as its only folder: off (default), best-effort or required")
      ->needs(serve_flag)
      ->check([](const std::string& name) { return parse_sandbox_mode(name) ? "" : "unknown mode"; });
  app.add_option("--sandbox-read", sandbox.readable, "A path that it may read there");
  app.add_option("--sandbox-hide", sandbox.hidden, "A path that it may not");
  app.add_option("--gpu-arch", options.gpu_arch, "The GPU target");
  app.add_flag("--force", options.force, "Keep nests that are too small to gain");
  app.add_flag("--exact-math", options.exact_math, "Keep floating-point results bit for bit");
  app.add_flag("--reassociate", options.reassociate, "Let floating-point reductions run in any order");
  ChoiceOptions choices;
  choices.add_to(app);
  std::vector<std::string> dumps(stage_names.begin(), stage_names.end());
  dumps.emplace_back(dump_times);
  app.add_option("--dump", dump, "Print a stage's result, or each stage's time")->check(CLI::IsMember(dumps));
  app.add_option("-o", output, "Write the artifact here");
  app.add_option("MODULE", module, "Bitcode or text")->excludes(serve_flag);
  CLI11_PARSE(app, argc, argv);
  sandbox.mode = *parse_sandbox_mode(mode);
  options.keep_host_ir = dump == "package";

  // perchd records which tools made each artifact, so a served compile uses none but those that it names.
  if (!serving)
    tools = {find_libdevice(tools.libdevice), find_ptxas(tools.ptxas), find_linker(tools.linker)};
  for (std::string* path : {&tools.libdevice, &tools.ptxas})
    if (*path == "none")
      path->clear();

  Result<> done = serving          ? serve(tools, sandbox)
                  : module.empty() ? failure("name a module; see --help")
                                   : choices.apply(options).and_then(
                                         [&] { return compile_file(module, options, tools, dump, output); });
  if (!done)
    std::fputs(complaint(done.error()).c_str(), stderr);
  if (sandbox.mode != SandboxMode::off) // A sanitizer's search for leaks at exit would need ptrace.
    std::_Exit(done ? EXIT_SUCCESS : EXIT_FAILURE);
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace
} // namespace perch::compiler

int main(int argc, char** argv) {
  return perch::compiler::run(argc, argv);
}
