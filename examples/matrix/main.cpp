// A small JIT for a language in the manner of Octave. README.md describes it.
#include "examples/matrix/error.h"
#include "examples/matrix/jit.h"
#include "examples/matrix/parser.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

namespace matrix {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_script = 1 << 20;

/// Throws std::runtime_error.
std::string read_script(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(largest_script + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad())
    throw std::runtime_error("cannot read " + path.string() + ": " + std::strerror(errno));
  if (!file.eof())
    throw std::runtime_error(path.string() + " is larger than the limit of 1 MiB");
  text.resize(file.gcount());
  return text;
}

/// The user is likely to run the neighbours of `running` too. Their faults are told when that happens.
void prefetch_folder(const std::stop_token& stop, const Jit& jit, const fs::path& running) {
  std::error_code error;
  const fs::path folder = running.has_parent_path() ? running.parent_path() : ".";
  for (fs::directory_iterator next(folder, error), end; next != end && !stop.stop_requested();
       next.increment(error)) {
    const fs::path& path = next->path();
    if (path.extension() != ".m" || path.filename() == running.filename() || !next->is_regular_file(error))
      continue;
    try {
      jit.prefetch(parse(read_script(path)));
    } catch (const std::runtime_error&) {
      continue;
    }
  }
}

bool run_file(Jit& jit, const fs::path& path) {
  try {
    jit.run(parse(read_script(path)), nullptr);
    return true;
  } catch (const Error& error) {
    std::cerr << path.string() << ':' << error.line << ": " << error.what() << '\n';
  } catch (const std::runtime_error& error) {
    std::cerr << "matrix: " << error.what() << '\n';
  }
  return false;
}

/// Returns whether every entry ran.
bool run_prompt(Jit& jit) {
  const bool on_terminal = isatty(STDIN_FILENO) != 0;
  Workspace workspace;
  Functions functions;
  bool all_ran = true;
  std::string entry;
  for (bool ended = false; !ended;) {
    if (on_terminal)
      std::cout << (entry.empty() ? ">> " : ".. ") << std::flush;
    std::string line;
    ended = !std::getline(std::cin, line) || line == "exit" || line == "quit";
    entry += ended ? "" : line + '\n';
    try {
      Script script = parse(entry);
      for (auto& [name, function] : script.functions)
        functions.insert_or_assign(name, std::move(function));
      script.functions = functions;
      if (!script.body.empty())
        jit.run(script, &workspace);
    } catch (const Error& error) {
      if (!ended && dynamic_cast<const Unfinished*>(&error) != nullptr)
        continue;
      std::cerr << "line " << error.line << ": " << error.what() << '\n';
      all_ran = false;
    }
    entry.clear();
  }
  return all_ran;
}

} // namespace
} // namespace matrix

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const bool waits = std::erase(words, "--wait") > 0;
  if (words.size() > 1 || (!words.empty() && words[0].starts_with('-'))) {
    const bool asked = words[0] == "--help";
    (asked ? std::cout : std::cerr) << "usage: perch-example-matrix [--wait] [SCRIPT]\n";
    return asked ? 0 : 2;
  }

  const std::string script = words.empty() ? "" : words[0];
  matrix::Jit jit(waits);
  std::jthread prefetcher(matrix::prefetch_folder, std::cref(jit), script);
  const bool ran = words.empty() ? matrix::run_prompt(jit) : matrix::run_file(jit, script);
  if (waits) {
    prefetcher.join();
    jit.wait_for_prefetches();
  }
  return ran ? 0 : 1;
}
