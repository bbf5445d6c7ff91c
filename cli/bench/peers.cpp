#include "cli/bench/peers.h"

#include "support/environment.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

namespace perch::cli {
namespace {

Result<std::string> find_program(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::istringstream folders(variable("PATH"));
    for (std::string folder; std::getline(folders, folder, ':');) {
      std::string path = folder + "/" + name;
      // A compiler's name may be a link to ccache.
      const bool disguised = name != std::string_view("ccache") && real_path(path).ends_with("/ccache");
      if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0 && !disguised)
        return path;
    }
  }
  return failure(std::string("there is no ") + *std::rbegin(names) + " on PATH");
}

double childrens_nanoseconds() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return 1e9 * static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e3 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

Result<Sample> time_of(const Command& command) {
  const double cpu_start = childrens_nanoseconds();
  const auto start = std::chrono::steady_clock::now();
  return output_of(command).map([&](const std::string&) {
    const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
    return Sample{elapsed.count(), childrens_nanoseconds() - cpu_start};
  });
}

} // namespace

Result<Sample> time_polly(const Lab& lab, const std::string& module_file) {
  const Result<std::string> clang = find_program({"clang-22", "clang"});
  if (!clang)
    return failure(clang.error());
  const auto time = [&](const std::string& file) {
    return time_of({{*clang, "-w", "-O3", "-mllvm", "-polly", "-c", "-x", "ir", file, "-o", "/dev/null"},
                    lab.environment()});
  };
  const Result<Sample> whole = time(module_file);
  const Result<Sample> start = time("/dev/null");
  if (!whole || !start)
    return whole ? start : whole;
  // Noise may make the empty module the slower one.
  const auto less_start = [&](double Sample::* part) {
    return std::max((*whole).*part - (*start).*part, (*whole).*part / 100);
  };
  return Sample{less_start(&Sample::nanoseconds), less_start(&Sample::cpu_nanoseconds)};
}

Result<Command> fill_ccache(const Lab& lab, std::size_t module_bytes) {
  const Result<std::string> ccache = find_program({"ccache"});
  const Result<std::string> compiler = find_program({"clang-22", "clang", "cc"});
  if (!ccache || !compiler)
    return failure(ccache ? compiler.error() : ccache.error());
  Command command{{*ccache, *compiler, "-c", lab.path("peer.c"), "-o", lab.path("peer.o")},
                  lab.environment()};
  set_variable(*command.environment, "CCACHE_DIR", lab.path("ccache"));
  set_variable(*command.environment, "CCACHE_TEMPDIR", lab.path("ccache/tmp"));
  set_variable(*command.environment, "CCACHE_CONFIGPATH", "/dev/null");
  // It would otherwise distrust a file that has just been written, and take its slower way.
  set_variable(*command.environment, "CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime");
  set_variable(*command.environment, "CCACHE_STATSLOG", lab.path("ccache.log"));
  return write_file(lab.path("peer.c"), "const char module[] = \"" + std::string(module_bytes, 'x') + "\";\n")
      .and_then([&] { return output_of(command); })
      .map([&](const std::string&) { return command; });
}

Result<Sample> time_ccache(const Lab& lab, const Command& command) {
  remove_tree(lab.path("ccache.log"));
  return time_of(command).map([&](Sample sample) {
    sample.hit = read_file(lab.path("ccache.log")).value_or("").find("direct_cache_hit") != std::string::npos;
    return sample;
  });
}

} // namespace perch::cli
