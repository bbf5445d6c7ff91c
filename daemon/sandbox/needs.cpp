#include "daemon/sandbox/needs.h"

#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "support/toolchain.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>

namespace perch {
namespace {

using Paths = std::vector<std::string>;

/// Programs and libraries only: nothing in /etc, /usr/share or /usr/local/etc.
constexpr std::string_view system_folders[] = {"/bin",         "/lib",       "/lib64",
                                               "/usr/bin",     "/usr/lib",   "/usr/lib64",
                                               "/usr/libexec", "/nix/store", "/gnu/store"};

bool is_in_system_folder(std::string_view path) {
  return std::ranges::any_of(system_folders, [&](std::string_view folder) {
    return path.starts_with(folder) && path.substr(folder.size()).starts_with('/');
  });
}

std::string first_bytes(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string bytes(4, '\0');
  bytes.resize(std::max<ssize_t>(0, read(file.get(), bytes.data(), bytes.size())));
  return bytes;
}

/// A request may name any path as its libdevice.
bool holds_ir(const std::string& path) {
  const std::string magic = first_bytes(path);
  return magic == "BC\xC0\xDE" || magic == "\xDE\xC0\x17\x0B" || (!magic.empty() && path.ends_with(".ll"));
}

/// Only the dynamic loader knows what its search finds, so it is asked, as ldd does. Its lines are like
/// "libz.so.1 => /opt/lib/libz.so.1 (0x7f2a)".
void add_libraries(const std::string& program, Paths& paths) {
  const Command ask{{program},
                    Paths{"LD_TRACE_LOADED_OBJECTS=1", "LD_LIBRARY_PATH=" + variable("LD_LIBRARY_PATH")}};
  const Result<Finished> told = run_program(ask, {}, {.time = std::chrono::seconds(30), .output = 1 << 20});
  if (!told)
    return;
  for (const std::string_view line : split_lines(told->output))
    if (const std::size_t start = line.find('/'), end = line.rfind(" (0x"); start < end && end < line.size())
      paths.emplace_back(line.substr(start, end - start));
}

/// `usual` finds the tool that a wrapper script is likely to run.
void add_program(const std::string& path, std::string (*usual)(const std::string&), Paths& paths) {
  const std::string program = real_path(path);
  if (program.empty())
    return;
  paths.push_back(program);
  if (!first_bytes(program).starts_with("#!")) {
    if (!is_in_system_folder(program))
      add_libraries(program, paths);
  } else if (usual) {
    add_program(usual(""), nullptr, paths);
  }
}

} // namespace

std::vector<std::string> files_needed_by(const SandboxTools& tools) {
  Paths paths(std::begin(system_folders), std::end(system_folders));
  paths.insert(paths.end(), {"/etc/ld.so.cache", "/dev/urandom", "/sys/devices/system/cpu/online"});
  add_program(tools.ptxas, find_ptxas, paths);
  add_program(tools.linker, find_linker, paths);
  if (const std::string libdevice = real_path(tools.libdevice); holds_ir(libdevice))
    paths.push_back(libdevice);

  // The linker is given some of this process's own libraries.
  const auto add = [](dl_phdr_info* library, std::size_t, void* list) {
    if (std::string_view(library->dlpi_name).find('/') != std::string_view::npos)
      static_cast<Paths*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);

  // For own_time. A rule is tied to an inode, and procfs makes a new one unless the old is kept open.
  static const Descriptor waits(open("/proc/self/schedstat", O_PATH | O_CLOEXEC));
  paths.emplace_back("/proc/self/schedstat");
  return paths;
}

} // namespace perch
