#include "cache/hit_log.h"

#include "support/descriptor.h"
#include "support/files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <ctime>

namespace perch {
namespace {

constexpr std::size_t key_length = 64;

std::string log_path(const std::string& cache_directory) {
  return cache_directory + "/hits.log";
}

/// Skips lines that a full disk or a crash tore. A group's members can write anything at all here.
std::map<Key, Hits> read_log(const std::string& path) {
  std::map<Key, Hits> hits;
  const std::string log = read_file(path, 2 * hit_log_limit).value_or("");
  const std::int64_t now = std::time(nullptr);
  std::int64_t line = 0;
  for (std::size_t start = 0, end = 0; (end = log.find('\n', start)) != std::string::npos; start = end + 1) {
    std::int64_t time = 0;
    const char* stop = log.data() + end;
    if (end - start <= key_length + 1 || log[start + key_length] != ' ' ||
        std::from_chars(log.data() + start + key_length + 1, stop, time).ptr != stop)
      continue;
    Hits& entry = hits[log.substr(start, key_length)];
    ++entry.count;
    entry.line = ++line;
    entry.latest = std::max(entry.latest, std::min(time, now));
  }
  return hits;
}

} // namespace

void note_hit(const std::string& cache_directory, const Key& key) {
  // Writing past the host's file size limit would kill it with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < 2 * hit_log_limit)
    return;
  const Descriptor log(open(log_path(cache_directory).c_str(),
                            O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
  if (struct stat file{}; log && fstat(log.get(), &file) == 0 && file.st_size < hit_log_limit)
    static_cast<void>(write_all(log.get(), key + " " + std::to_string(std::time(nullptr)) + "\n"));
}

std::int64_t hit_log_size(const std::string& cache_directory) {
  struct stat file{};
  return stat(log_path(cache_directory).c_str(), &file) == 0 ? file.st_size : 0;
}

std::map<Key, Hits> peek_hits(const std::string& cache_directory) {
  return read_log(log_path(cache_directory));
}

std::map<Key, Hits> take_hits(const std::string& cache_directory) {
  const std::string taken = log_path(cache_directory) + ".taken";
  if (std::rename(log_path(cache_directory).c_str(), taken.c_str()) != 0)
    return {};
  // Members could not make the next one.
  if (struct stat old{}; stat(taken.c_str(), &old) == 0 && (old.st_mode & S_IWGRP))
    fchmod(Descriptor(open(log_path(cache_directory).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)).get(),
           old.st_mode & ACCESSPERMS);
  std::map<Key, Hits> hits = read_log(taken);
  unlink(taken.c_str());
  return hits;
}

} // namespace perch
