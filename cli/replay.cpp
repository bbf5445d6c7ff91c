#include "cli/replay.h"

#include "cli/format.h"
#include "daemon/service/worker_call.h"
#include "proto/reproducer.h"
#include "support/cache_directory.h"
#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/text.h"
#include "support/toolchain.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

namespace perch::cli {
namespace {

/// The tool that its variable chooses, or else the very file that failed, or else the usual one.
std::string choose_tool(const char* name, const char* chooser, const RecordedTool& recorded,
                        const std::string& found) {
  const bool is_here = recorded.path.empty() || (recorded.changed && record_tool(recorded.path) == recorded);
  const std::string path = is_here && variable(chooser).empty() ? recorded.path : found;
  if (!is_here || path != recorded.path)
    print(one_line(std::string(name) + ": " + (path.empty() ? "none" : path) + ", in place of " +
                   (recorded.path.empty()
                        ? "none"
                        : recorded.path + " as it was, with " + std::to_string(recorded.size) + " bytes")) +
          "\n");
  return path;
}

Tools choose_tools(const Reproducer& run) {
  const std::string worker = absolute_path(variable("PERCH_WORKER", program_folder() + "/perch-worker"));
  return {choose_tool("worker", "PERCH_WORKER", run.worker, worker),
          choose_tool("libdevice", "PERCH_LIBDEVICE", run.libdevice, find_libdevice()),
          choose_tool("ptxas", "PERCH_PTXAS", run.ptxas, find_ptxas()),
          choose_tool("linker", "PERCH_LINKER", run.linker, find_linker())};
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings)
    pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Result<> become_worker(const Tools& tools, const SandboxSettings& sandbox, const std::string& input) {
  // Nobody will be left to remove it, so each replay takes over the last one's.
  const std::string home = personal_cache_directory();
  const std::string scratch = home + "/replay.tmp";
  if (Result<> created = create_cache_directory(home); !created)
    return created;
  remove_tree(scratch);
  mkdir(scratch.c_str(), 0700);

  const Descriptor frames(memfd_create("request", MFD_CLOEXEC));
  if (Result<> written = write_all(frames.get(), input); !written)
    return written;
  std::fflush(stdout);
  lseek(frames.get(), 0, SEEK_SET);
  dup2(frames.get(), STDIN_FILENO);
  dup2(Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDOUT_FILENO);
  closefrom(STDERR_FILENO + 1);
  Command command = worker_command(tools, sandbox, scratch);
  execve(tools.worker.c_str(), pointers_to(command.arguments).data(),
         pointers_to(*command.environment).data());
  return system_failure("cannot start " + tools.worker);
}

Result<> watch_worker(const Tools& tools, const SandboxSettings& sandbox, const std::string& input,
                      const Limits& limits) {
  const Result<TemporaryFolder> scratch = TemporaryFolder::create();
  if (!scratch)
    return failure(scratch.error());
  std::fflush(stdout);
  const Result<Finished> finished =
      run_program(worker_command(tools, sandbox, scratch->path()), input, limits);
  if (!finished)
    return failure(finished.error());
  for (const std::string_view line : split_lines(finished->errors))
    print("| " + one_line(line) + "\n");
  const CompileReply reply = reply_of(*finished, limits);
  if (reply.status != CompileStatus::compiled)
    return failure(reply.error);
  print("This time it compiled.\n");
  return {};
}

} // namespace

Result<> replay(const std::string& path, bool in_place) {
  const Result<std::string> bytes = read_file(path);
  if (!bytes)
    return failure(bytes.error());
  Result<Reproducer> run = decode_reproducer(*bytes);
  if (!run)
    return failure("cannot replay " + path + ": " + run.error());
  const Result<SandboxSettings> sandbox = sandbox_from_environment();
  if (!sandbox)
    return failure(sandbox.error());

  print(one_line("Under Perch " + run->version + ", " + run->error) + "\n");
  const Tools tools = choose_tools(*run);
  if (std::string& named = run->request.options.libdevice; !named.empty())
    named = tools.libdevice.empty() ? "none" : tools.libdevice;
  const std::string input = worker_input(run->request, run->tunings);
  if (in_place)
    return become_worker(tools, *sandbox, input);
  return watch_worker(tools, *sandbox, input,
                      {.time = std::chrono::milliseconds(std::min<std::uint64_t>(run->time_limit, INT32_MAX)),
                       .memory = run->memory_limit,
                       .output = largest_reply,
                       .own_group = true});
}

} // namespace perch::cli
