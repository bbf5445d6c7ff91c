// perch-run, the program behind `perch run`: a JIT host that runs a module's main, with Perch behind it.
#include "hosts/orc/run/client.h"
#include "hosts/orc/run/command_line.h"
#include "hosts/orc/run/diagnostic.h"
#include "hosts/orc/run/program.h"

#include <llvm/Support/MemoryBuffer.h>

#include <cstdio>
#include <cstdlib>

namespace perch::run {
namespace {

constexpr int bad_usage = 2;

/// Everything that comes before the program's first instruction.
Result<Program> prepare(const CommandLine& line) {
  const std::string path = line.arguments.front();
  const std::string name = path == "-" ? "<stdin>" : path;
  const auto binding = open_client(line.settings, name);
  if (!binding)
    return failure(binding.error());
  const auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return failure("cannot read " + name + ": " + file.getError().message());
  const std::string_view bytes = (*file)->getBuffer();

  // Submitting before the host's own compile gives a cached artifact the time to arrive ahead of main. What
  // becomes of the request is the report's to tell: the program runs either way.
  const bool wait = line.wait || line.chooses;
  const orc::Compile when = wait ? orc::Compile::at_once : orc::Compile::after_attach;
  auto program = build_program(bytes, [&] { (*binding)->submit(bytes, when); });
  if (!program)
    return failure(name + ": " + program.error());
  (*binding)->attach(*program->symbols);
  const perch_status status = wait ? (*binding)->wait() : PERCH_OK;
  // Whoever makes choices is about to time them, so a refusal must not pass for a run.
  if (status == PERCH_REJECTED && line.chooses)
    return failure(name + ": " + perch_last_error());
  if (status != PERCH_OK && line.wait)
    complain(name + " runs without offloading: " + perch_last_error());
  return program;
}

} // namespace
} // namespace perch::run

int main(int argc, char** argv) {
  using namespace perch::run;
  const auto line = parse_command_line(std::span(argv, argc).subspan(1));
  if (!line) {
    complain(line.error());
    return bad_usage;
  }
  if (line->help) {
    std::fputs(usage().c_str(), stdout);
    return EXIT_SUCCESS;
  }
  const auto program = prepare(*line);
  if (!program) {
    complain(program.error());
    return EXIT_FAILURE;
  }
  return run_program(*program, line->arguments);
}
