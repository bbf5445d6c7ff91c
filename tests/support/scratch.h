// What many tests need: a folder, a variable that is put back, and a way to wait.
#pragma once

#include "support/files.h"

#include <sys/stat.h>

#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

namespace perch::test {

/// Throws the error, which fails the test and shows the cause.
template <typename T>
T must(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error());
  if constexpr (!std::is_void_v<T>)
    return std::move(*result);
}

/// The error, or "succeeded".
template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "succeeded" : result.error();
}

class Scratch {
public:
  const std::string& path() const { return folder_.path(); }
  std::string operator/(const std::string& name) const { return path() + "/" + name; }

  /// Makes an executable file, and the folders above it.
  std::string add(const std::string& name, std::string_view bytes = "") const {
    for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string::npos;)
      mkdir((*this / name.substr(0, slash)).c_str(), 0700);
    must(write_file(*this / name, bytes));
    chmod((*this / name).c_str(), 0700);
    return *this / name;
  }

private:
  TemporaryFolder folder_ = must(TemporaryFolder::create());
};

class ScopedVariable {
public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name))
      old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

private:
  const char* name_;
  std::optional<std::string> old_;
};

inline bool eventually(const auto& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

inline bool exists(const std::string& path) {
  struct stat file{};
  return lstat(path.c_str(), &file) == 0;
}

/// A zombie does not count: a container's init may never reap it.
inline bool is_alive(long process) {
  const Result<std::string> facts = read_file("/proc/" + std::to_string(process) + "/stat");
  return facts && facts->find(") Z ") == std::string::npos;
}

} // namespace perch::test
