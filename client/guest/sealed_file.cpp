#include "client/guest/sealed_file.h"

#include "client/guest/log.h"
#include "support/cache_directory.h"
#include "support/descriptor.h"
#include "support/hash.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace perch {
namespace {

std::string checksum(std::string_view message) {
  const Digest digest = hash(message);
  return {digest.begin(), digest.end()};
}

} // namespace

std::optional<std::string> read_sealed(const std::string& directory, const std::string& name,
                                       std::size_t most_bytes) {
  // A pipe in the file's place must not block the host.
  const Descriptor file(
      open((directory + "/" + name).c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !check_cache_directory(directory).value_or(false))
    return std::nullopt;
  std::string bytes(std::min<std::size_t>(status.st_size, most_bytes), '\0');
  if (read(file.get(), bytes.data(), bytes.size()) < static_cast<ssize_t>(sizeof(Digest)))
    return std::nullopt;
  const std::string_view message = std::string_view(bytes).substr(sizeof(Digest));
  return bytes.starts_with(checksum(message)) ? std::optional<std::string>(message) : std::nullopt;
}

void write_sealed(const std::string& directory, const std::string& name, const std::string& message) {
  if (!check_cache_directory(directory).value_or(false))
    return;
  const std::string bytes = checksum(message) + message;
  const std::string path = directory + "/" + name;
  const QuietWrites quiet;
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file && !(write_all(file.get(), bytes) && rename(draft.c_str(), path.c_str()) == 0))
    unlink(draft.c_str());
}

} // namespace perch
