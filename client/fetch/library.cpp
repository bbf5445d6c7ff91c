#include "client/fetch/library.h"

#include "client/guest/log.h"
#include "client/guest/process.h"
#include "support/descriptor.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace perch {
namespace {

/// The loader answers a name that it has seen with the library that it loaded then, and descriptor numbers
/// come round again. So the name spells out the file's inode number in steps that go nowhere: "./" for a one
/// and "/" for a zero. It avoids /proc/self, which a debugger would take to mean the debugger.
Result<std::string> unique_path(int descriptor) {
  struct stat file{};
  char thread[64];
  const ssize_t length = readlink("/proc/thread-self", thread, sizeof thread);
  if (length < 0 || fstat(descriptor, &file) != 0)
    return system_failure("cannot load the artifact through /proc");
  std::string path = "/proc/" + std::string(thread, length) + "/fd/";
  for (ino_t bits = file.st_ino; bits != 0; bits /= 2)
    path += bits % 2 ? "./" : "/";
  return path + std::to_string(descriptor);
}

/// The host's limit on a file's size applies to one in memory too.
Result<> write_quietly(int descriptor, std::string_view bytes) {
  const QuietWrites quiet;
  return write_all(descriptor, bytes);
}

} // namespace

void Unload::operator()(void* handle) const noexcept {
  const Activity::Ticket ticket = postpone_fork();
  if (!fork_was_untidy())
    dlclose(handle);
}

Result<Library> load_library(std::string_view image) {
  const Activity::Ticket ticket = postpone_fork();
  if (fork_was_untidy())
    return failure("cannot load the artifact: this process was forked while the dynamic loader was busy");
  const Descriptor file(memfd_create("perch-artifact", MFD_CLOEXEC));
  if (!file)
    return system_failure("cannot make a file in memory for the artifact");
  if (const Result<> written = write_quietly(file.get(), image); !written)
    return failure("cannot copy the artifact to a file in memory: " + written.error());
  const Result<std::string> path = unique_path(file.get());
  if (!path)
    return failure(path.error());
  Library library(dlopen(path->c_str(), RTLD_NOW | RTLD_LOCAL));
  if (library)
    return library;
  std::string_view cause = dlerror();
  if (cause.starts_with(*path + ": "))
    cause.remove_prefix(path->size() + 2);
  return failure("cannot load the artifact's native code: " + std::string(cause));
}

} // namespace perch
