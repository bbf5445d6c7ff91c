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
  const auto connection = open_client(line.settings);
  if (!connection)
    return failure(connection.error());
  const auto& [client, binding] = *connection;
  const auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return failure("cannot read " + name + ": " + file.getError().message());
  const std::string_view bytes = (*file)->getBuffer();

  // The file's own bytes give the key that every other command uses, and the cache is searched while the JIT
  // is set up. What becomes of the request is the report's to tell: the program runs either way.
  const bool wait = line.wait || line.chooses;
  const orc::Compile when = wait ? orc::Compile::at_once : orc::Compile::after_attach;
  auto program = build_program(bytes, binding, [&] { binding->submit(client, name, bytes, when); });
  if (!program)
    return failure(name + ": " + program.error());
  const Status status = wait ? binding->wait() : Status();
  // Whoever makes choices is about to time them, so a refusal must not pass for a run.
  if (status.code == PERCH_REJECTED && line.chooses)
    return failure(name + ": " + status.message);
  if (!status && line.wait)
    complain(name + " runs without offloading: " + status.message);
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
