#include "cache/sharing.h"

#include "support/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cctype>
#include <cstdlib>

namespace perch::sql {

void start_library() {
  sqlite3_initialize();
}

bool is_thread_safe() {
  // No call tells the mode. But after SQLITE_CONFIG_SINGLETHREAD, one dummy stands for every mutex.
  return sqlite3_threadsafe() != 0 &&
         sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_APP1) != sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_APP2);
}

bool is_open_in_process(const std::string& path) {
  struct stat wanted{};
  if (stat(path.c_str(), &wanted) != 0)
    return false;
  const Descriptor folder(open("/proc/thread-self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) char entries[4096];
  for (ssize_t size = 0; folder && (size = getdents64(folder.get(), entries, sizeof entries)) > 0;)
    for (ssize_t at = 0; at < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(entries + at);
      at += entry.d_reclen;
      // Not fstat, which would ask the server of each network file that the host has open.
      struct statx file{};
      if (std::isdigit(entry.d_name[0]) &&
          statx(static_cast<int>(std::strtol(entry.d_name, nullptr, 10)), "",
                AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &file) == 0 &&
          file.stx_ino == wanted.st_ino && makedev(file.stx_dev_major, file.stx_dev_minor) == wanted.st_dev)
        return true;
    }
  return false;
}

} // namespace perch::sql
