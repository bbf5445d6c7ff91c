#include "daemon/service/crashes.h"

#include "support/descriptor.h"
#include "support/hash.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <mutex>

namespace perch {
namespace {

namespace fs = std::filesystem;

void make_room(const std::string& folder, std::uint64_t bytes) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> newest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    if (entry.is_regular_file(ignored))
      newest_first.emplace_back(entry.last_write_time(ignored), entry.path());
  std::ranges::sort(newest_first, std::greater());
  std::size_t count = 1;
  for (const auto& [time, path] : newest_first) {
    bytes += fs::file_size(path, ignored);
    if (++count > most_reproducers || bytes > most_reproducer_bytes)
      unlink(path.c_str());
  }
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) || c == '/' || c == '.' || c == '-' || c == '_';
  };
  if (std::ranges::all_of(text, is_plain))
    return text;
  std::string word = "'";
  for (const char c : text)
    word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

} // namespace

Result<std::string> keep_reproducer(const std::string& folder, const Reproducer& reproducer) {
  const std::string bytes = encode(reproducer);
  // Named by its contents, so that one module which fails again and again does not push out the others.
  const std::string path = folder + "/" + to_hex(hash(bytes)).substr(0, 12) + ".replay";

  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  mkdir(folder.c_str(), 0700);
  unlink(path.c_str());
  make_room(folder, bytes.size());
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file)
    return system_failure("cannot write " + path);
  if (const Result<> written = write_all(file.get(), bytes); !written) {
    unlink(path.c_str());
    return failure("cannot write " + path + ": " + written.error());
  }
  return "perch replay " + shell_word(path);
}

} // namespace perch
