#include "support/files.h"

#include "support/descriptor.h"
#include "support/environment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <link.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

namespace perch {
namespace {

Result<std::string> read_to_end(int descriptor, const std::string& name, std::size_t most_bytes) {
  std::string bytes;
  char block[16384];
  while (const ssize_t count = read(descriptor, block, sizeof block)) {
    if (count < 0 && errno != EINTR)
      return system_failure("cannot read " + name);
    if (count > 0)
      bytes.append(block, count);
    if (bytes.size() > most_bytes) // A device such as /dev/zero has no end.
      return failure("cannot read " + name + ": it is larger than " +
                     (most_bytes == largest_file ? "1 GiB" : std::to_string(most_bytes >> 20) + " MiB"));
  }
  return bytes;
}

} // namespace

Result<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file)
    return system_failure("cannot read " + path);
  return read_to_end(file.get(), path, most_bytes);
}

Result<std::string> read_standard_input() {
  return read_to_end(STDIN_FILENO, "standard input", largest_file);
}

Result<> write_file(const std::string& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file)
    return system_failure("cannot write " + path);
  if (auto written = write_all(file.get(), bytes); !written)
    return failure("cannot write " + path + ": " + written.error());
  return {};
}

std::string absolute_path(const std::string& path) {
  char here[PATH_MAX];
  if (path.empty() || path.starts_with('/') || !getcwd(here, sizeof here))
    return path;
  return std::string(here) + "/" + path;
}

std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) ? resolved : "";
}

std::string parent_path(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos)
    return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

std::string program_folder() {
  static const char anchor = 0;
  Dl_info symbol;
  link_map* image = nullptr;
  char origin[PATH_MAX];
  // A library's name may be relative to a directory that the host has left. Its origin is absolute.
  if (dladdr1(&anchor, &symbol, reinterpret_cast<void**>(&image), RTLD_DL_LINKMAP) && image->l_name[0] &&
      dlinfo(image, RTLD_DI_ORIGIN, origin) == 0) {
    const std::string name = image->l_name;
    const std::string file = real_path(std::string(origin) + "/" + name.substr(name.rfind('/') + 1));
    const std::string folder = file.empty() ? origin : parent_path(file);
    // An installed libperch lies among the system's libraries, and has the rest of Perch in a folder below.
    const std::string installed = folder + "/perch/bin";
    return access(installed.c_str(), F_OK) == 0 ? installed : parent_path(folder) + "/bin";
  }
  // Unlike realpath, readlink still names the folder after an upgrade has replaced the program.
  const ssize_t length = readlink("/proc/self/exe", origin, sizeof origin);
  return parent_path(std::string(origin, length > 0 ? length : 0));
}

void remove_tree(const std::string& path) {
  const auto remove_one = [](const char* name, const struct stat*, int, FTW*) {
    std::remove(name);
    return 0;
  };
  nftw(path.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

Result<TemporaryFolder> TemporaryFolder::create(std::string parent) {
  if (parent.empty())
    parent = variable("TMPDIR", "/tmp");
  std::string path = parent + "/perch-XXXXXX";
  if (!mkdtemp(path.data()))
    return system_failure("cannot make a folder in " + parent);
  return TemporaryFolder(std::move(path));
}

TemporaryFolder::~TemporaryFolder() {
  if (!path_.empty())
    remove_tree(path_);
}

} // namespace perch
