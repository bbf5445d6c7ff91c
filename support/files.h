#pragma once

#include "support/result.h"

#include <string>
#include <string_view>

namespace perch {

inline constexpr std::size_t largest_file = 1 << 30;

/// Errors name the path. Both work on pipes and devices too.
Result<std::string> read_file(const std::string& path, std::size_t most_bytes = largest_file);
Result<> write_file(const std::string& path, std::string_view bytes);

Result<std::string> read_standard_input();

/// Prefixes the working directory to a relative path. The file need not exist.
std::string absolute_path(const std::string& path);

/// Resolves links and dots. Empty if the file does not exist.
std::string real_path(const std::string& path);

/// "/a/b" gives "/a".
std::string parent_path(const std::string& path);

/// Where Perch's programs are: beside this program, or in ../bin when this code is in a shared library.
std::string program_folder();

/// Removes a file or a whole folder, as far as it can.
void remove_tree(const std::string& path);

/// A new private folder, removed with all that it holds.
class TemporaryFolder {
public:
  /// An empty `parent` means $TMPDIR, or else /tmp.
  static Result<TemporaryFolder> create(std::string parent = {});
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

} // namespace perch
