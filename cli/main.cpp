#include "cli/bench/options.h"
#include "cli/cache.h"
#include "cli/commands.h"
#include "cli/documents.h"
#include "cli/manual/describe.h"
#include "cli/prefetch/prefetch.h"
#include "cli/replay.h"
#include "cli/tune/options.h"
#include "hosts/cc/wrapper.h"
#include "support/descriptor.h"
#include "support/environment.h"
#include "support/text.h"

#include <CLI/CLI.hpp>

#include <cstdio>

namespace perch::cli {
namespace {

constexpr int command_failed = 1;
constexpr int bad_usage = 2;

int complain(const std::string& error, int exit_status) {
  std::fprintf(stderr, "perch: %s\n", one_line(error).c_str());
  return exit_status;
}

void add_compile_options(CLI::App& command, ModuleRequest& request) {
  CompileOptions& options = request.options;
  command.add_option("--function", options.entry_points, "Consider only this function; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--gpu-arch", options.gpu_arch, "sm_NN or opencl; the default runs on sm_70 and later")
      ->type_name("TARGET");
  command.add_option("--cpu-level", options.cpu_level, "x86-64, or x86-64-v2 to -v4 (default: this CPU's)")
      ->type_name("LEVEL");
  command.add_option("--libdevice", options.libdevice, "The GPU's math library, or none (default: search)")
      ->type_name("PATH")
      ->transform(libdevice_option);
  command.add_flag("--force", options.force, "Offload every legal nest, however small");
  command.add_flag("--exact-math", options.exact_math, "Offload only what gives the same bits");
  command.add_flag("--reassociate", options.reassociate, "Let floating-point reductions run in any order");
  request.choices.add_to(command);
}

void add_module_options(CLI::App& command, ModuleRequest& request) {
  command.add_option("MODULE", request.path, "LLVM bitcode or text; - is standard input")
      ->type_name("")
      ->required();
  add_compile_options(command, request);
}

void add_prefetch_options(CLI::App& command, PrefetchOptions& options, ModuleRequest& request) {
  command.add_option("-j,--jobs", options.jobs, "Files under way at once (default: the cores, at most 8)")
      ->type_name("N")
      ->check(CLI::Range(1, 256).description(""));
  add_compile_options(command, request);
}

/// CLI11 checks for what is required before it checks for what is unknown, so a misspelt word would be
/// reported as something missing.
std::string usage_error(const CLI::App& app, const CLI::ParseError& error) {
  std::string help = "perch";
  for (const CLI::App* level = &app; !level->get_subcommands().empty();) {
    level = level->get_subcommands().front();
    help += " " + level->get_name();
  }
  const std::vector<std::string> extra = app.remaining(true);
  std::string cause = error.what();
  if (!extra.empty())
    cause = (extra[0].starts_with('-') ? "unknown option '" : "unexpected word '") + extra[0] + "'";
  return cause + "; see " + help + " --help";
}

int dispatch(int argc, char** argv) {
  ModuleRequest request{.options = compile_options_from_environment()};
  std::string emit;
  std::string output;
  std::string key;
  std::string key_file;
  std::string bundle;
  bool as_json = false;
  bool why_miss = false;
  bool repair = false;
  TuneOptions tuning;
  PrefetchOptions ahead;
  BenchOptions benching;

  CLI::App app("Perch moves the loop nests in LLVM IR to a GPU.", "perch");
  app.set_version_flag("--version", "perch " PERCH_VERSION);
  app.require_subcommand(1);
  std::function<Result<>()> chosen;
  const auto add = [&](CLI::App* parent, const char* name, const char* help,
                       std::function<Result<>()> action) {
    return parent->add_subcommand(name, help)->callback([&chosen, action = std::move(action)] {
      chosen = action;
    });
  };

  app.add_subcommand("run", "Run a module's main function, and offload its loops"); // Only for the help.
  app.add_subcommand("cc", "Compile and link C as clang does, and offload its loops");
  app.add_subcommand("c++", "Compile and link C++ as clang++ does, and offload its loops");
  app.add_subcommand("fc", "Compile and link Fortran as flang does, and offload its loops");
  CLI::App* command = add(&app, "compile", "Compile a module and write the result",
                          [&] { return compile(request, emit, output); });
  command->add_option("--emit", emit, "ptx (default), opencl, host-ir, plan, jscop or artifact")
      ->type_name("FORM");
  command->add_option("-o,--output", output, "Write here, and not to standard output")->type_name("FILE");
  add_module_options(*command, request);
  command = add(&app, "explain", "Say what became of each loop, and why",
                [&] { return why_miss ? explain_miss(request, as_json) : explain(request, as_json); });
  command->add_flag("--miss", why_miss, "Compile nothing, and say why the module is not a hit in the cache");
  command->add_flag("--json", as_json, "Write JSON");
  add_module_options(*command, request);
  CLI::App* tuner = add(&app, "tune", "Time variants of a program's nests, and keep the fastest",
                        [&] { return tuning.run(); });
  tuning.add_to(*tuner);
  command = add(&app, "prefetch", "Fill the cache at low priority", [&] { return prefetch(ahead, request); });
  command->add_option("PATH", ahead.paths, "IR files, folders, or a compile_commands.json")
      ->type_name("")
      ->required();
  command->add_flag("--replies", ahead.replies)->group(""); // Hidden.
  add_prefetch_options(*command, ahead, request);
  command = add(&app, "watch", "Prefetch files as they change", [&] { return watch(ahead, request); });
  command->add_option("DIR", ahead.paths, "The folders to watch, with all below them")
      ->type_name("")
      ->required();
  command
      ->add_option("--compile-commands", ahead.database,
                   "Also run this database's commands when their sources change")
      ->type_name("FILE");
  add_prefetch_options(*command, ahead, request);
  add(&app, "status", "Show what the daemon is doing", [&] {
    return status(as_json);
  })->add_flag("--json", as_json, "Write JSON");
  add(&app, "stop", "Stop the daemon", stop);
  add(&app, "doctor", "Check the installation, the tools and the GPU", doctor);
  std::string reproducer;
  bool in_place = false;
  command = add(&app, "replay", "Run again a compile that crashed or passed a limit",
                [&] { return replay(reproducer, in_place); });
  command->add_flag("--in-place", in_place, "Become the worker, with no limits: for gdb --args");
  command->add_option("FILE", reproducer, "The file that the error named")->type_name("")->required();
  CLI::App* cache =
      app.add_subcommand("cache", "Inspect, check, export or clear the cache")->require_subcommand(1);
  add(cache, "list", "List the artifacts, most recently used first", cache_list);
  add(cache, "show", "Show one artifact", [&] { return cache_show(key); })
      ->add_option("KEY", key, "The first digits of its key")
      ->type_name("")
      ->required();
  add(cache, "stats", "Show sizes and counts of hits", cache_stats);
  add(cache, "clear", "Remove every artifact", cache_clear);
  add(cache, "verify", "Check the database and everything in it", [&] {
    return cache_verify(repair);
  })->add_flag("--repair", repair, "Remove what is damaged");
  for (CLI::App* transfer : {add(cache, "export", "Write the artifacts and tunings to a sealed bundle",
                                 [&] { return cache_export(bundle, key_file); }),
                             add(cache, "import", "Check a bundle, and add what it holds",
                                 [&] { return cache_import(bundle, key_file); })}) {
    transfer->add_option("FILE", bundle, "The bundle; - is standard output or input")
        ->type_name("")
        ->required();
    transfer->add_option("--key-file", key_file, "The secret that seals it (default: PERCH_KEY_FILE)")
        ->type_name("FILE");
  }
  add(cache, "keygen", "Make a key for bundles and Redis", [&] { return cache_keygen(key_file); })
      ->add_option("FILE", key_file, "A file that does not exist yet")
      ->type_name("")
      ->required();
  CLI::App* bench = app.add_subcommand("bench", "Measure Perch on this machine")->require_subcommand(1);
  benching.add_to(*add(bench, "cache", "Time a cold compile and each kind of hit, beside Polly and ccache",
                       [&] { return bench_cache(benching); }));
  add(bench, "module", "Print the module that bench cache uses by default", bench_module);
  std::string shell;
  add(&app, "completion", "Print the script that completes these commands in a shell",
      [&] { return print_completion(manual::describe(app), shell); })
      ->add_option("SHELL", shell, manual::shells_help)
      ->type_name("")
      ->required();
  add(&app, "man-pages", "Write the man pages",
      [&] { return write_man_pages(manual::describe(app), output); })
      ->group("") // Hidden.
      ->add_option("DIR", output)
      ->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    return app.exit(answered);
  } catch (const CLI::ParseError& error) {
    return complain(usage_error(app, error), bad_usage);
  }
  if (!chosen)
    return complain(app.get_subcommands().front()->get_name() + " must be the first word; see perch --help",
                    bad_usage);
  if (tuner->parsed())
    if (const Result<> usable = tuning.finish(tuner->remaining()); !usable)
      return complain(usable.error() + "; see perch tune --help", bad_usage);
  if (const Result<> usable = benching.check(); !usable)
    return complain(usable.error() + "; see perch bench cache --help", bad_usage);
  Result<> outcome = chosen();
  if ((std::fflush(stdout) != 0 || std::ferror(stdout)) && outcome)
    outcome = system_failure("cannot write to standard output");
  return outcome ? 0 : complain(outcome.error(), command_failed);
}

} // namespace
} // namespace perch::cli

int main(int argc, char** argv) {
  using namespace perch::cli;
  // The words after "run" belong to the host and to the user's program, so no parser here may see them.
  if (argc > 1 && std::string_view(argv[1]) == "run")
    return complain(run(argv + 1), command_failed);
  if (argc > 1 && perch::cc::is_wrapper(argv[1])) {
    const perch::Result<> done = perch::cc::wrap(argv[1], {argv + 2, argv + argc});
    return done ? 0 : complain(done.error(), command_failed);
  }
  return dispatch(argc, argv);
}
