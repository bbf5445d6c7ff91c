#include "client/opencl/binaries.h"

#include "client/guest/sealed_file.h"
#include "client/opencl/survey.h"
#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <memory>

namespace perch::opencl {
namespace {

/// Drivers build with these too. A binary from one run with fast math must not serve the runs that follow.
constexpr const char* driver_option_variables[] = {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
                                                   "OCLGRIND_BUILD_OPTIONS", "POCL_EXTRA_BUILD_FLAGS"};

std::string folder_of(const Binaries& binaries) {
  return binaries.cache_directory + "/opencl";
}

bool is_private(const std::string& directory) {
  return !directory.empty() && check_cache_directory(directory).value_or(false);
}

/// A draft that a killed process has left counts like any other file, and so goes in its turn.
void evict(const Binaries& binaries) {
  struct File {
    std::pair<std::time_t, long> used;
    std::uint64_t bytes;
    std::string name;
  };
  const int number = open(folder_of(binaries).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(fdopendir(number), closedir);
  std::vector<File> files;
  while (const dirent* const entry = folder ? readdir(folder.get()) : nullptr)
    if (struct stat status{};
        fstatat(number, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(status.st_mode))
      files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       std::max<std::uint64_t>(status.st_size, 1),
                       entry->d_name});
  std::ranges::sort(files, std::greater(), &File::used);
  std::uint64_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (total > binaries.most_bytes)
      unlinkat(number, file.name.c_str(), 0);
  }
}

} // namespace

std::string binary_key(const std::string& source, const std::string& options, const DeviceFacts& device) {
  FieldHasher hasher;
  for (const char* name : driver_option_variables)
    hasher.add(name, variable(name));
  return to_hex(hasher.add("source", source)
                    .add("options", options)
                    .add("platform", device.platform_name)
                    .add("device", device.name)
                    .add("device version", device.version)
                    .add("driver version", device.driver_version)
                    .finish());
}

std::optional<std::string> find_binary(const Binaries& binaries, const std::string& key) {
  if (binaries.most_bytes == 0 || !is_private(binaries.cache_directory))
    return std::nullopt;
  // The key is sealed too, so that a file under the wrong name is not run.
  const std::optional<std::string> message = read_sealed(folder_of(binaries), key, binaries.most_bytes);
  if (!message || !message->starts_with(key))
    return std::nullopt;
  utimensat(AT_FDCWD, (folder_of(binaries) + "/" + key).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  return message->substr(key.size());
}

bool can_store(const Binaries& binaries) {
  if (binaries.most_bytes == 0 || !is_private(binaries.cache_directory))
    return false;
  const std::string folder = folder_of(binaries);
  mkdir(folder.c_str(), S_IRWXU);
  return is_private(folder) && access(folder.c_str(), W_OK) == 0;
}

void store_binary(const Binaries& binaries, const std::string& key, const std::string& binary) {
  if (binary.empty() || sizeof(Digest) + key.size() + binary.size() > binaries.most_bytes)
    return;
  write_sealed(folder_of(binaries), key, key + binary);
  evict(binaries);
}

void remove_binaries(const std::string& cache_directory) {
  if (is_private(cache_directory))
    evict({cache_directory, 0});
}

} // namespace perch::opencl
