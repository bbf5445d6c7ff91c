// perch cache keygen, export and import.
#include "cache/bundle.h"
#include "cache/export.h"
#include "cache/schema.h"
#include "cli/cache.h"
#include "cli/format.h"
#include "support/cache_directory.h"
#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/text.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

namespace perch::cli {
namespace {

constexpr std::size_t bytes_in_a_call = 8 << 20;

std::string key_path(const std::string& key_file) {
  return key_file.empty() ? variable("PERCH_KEY_FILE") : key_file;
}

Result<SealKey> find_key(const std::string& key_file) {
  if (key_path(key_file).empty())
    return failure("a bundle holds native code, so it needs a key: give --key-file or set PERCH_KEY_FILE;"
                   " perch cache keygen FILE makes one");
  return read_seal_key(key_path(key_file));
}

Result<Exported> export_to(int descriptor, const std::string& name, const SealKey& key) {
  return export_cache(default_cache_directory(), key, [&](std::string_view bytes) {
    return write_all(descriptor, bytes).map_error([&](const std::string& cause) {
      return "cannot write " + name + ": " + cause;
    });
  });
}

/// An earlier bundle stays as it was until the new one is whole and on the disk.
Result<Exported> export_to_file(const std::string& path, const SealKey& key) {
  if (struct stat old{}; stat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) {
    const Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return stream ? export_to(stream.get(), path, key) : system_failure("cannot write " + path);
  }
  const std::string target = real_path(path).empty() ? path : real_path(path);
  std::string partial = parent_path(target) + "/.perch-export-XXXXXX";
  const Descriptor file(mkostemp(partial.data(), O_CLOEXEC));
  if (!file)
    return system_failure("cannot write " + path);
  fchmod(file.get(), 0666 & ~umask(0077));
  Result<Exported> exported = export_to(file.get(), path, key);
  if (exported && (fsync(file.get()) != 0 || std::rename(partial.c_str(), target.c_str()) != 0))
    exported = system_failure("cannot write " + path);
  if (!exported)
    unlink(partial.c_str());
  return exported;
}

/// Whatever is read is written to `copy` too, if that is open.
ByteSource source_from(int descriptor, const Descriptor& copy) {
  return [descriptor, &copy](std::size_t most) -> Result<std::string> {
    std::string bytes(most, '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, bytes.data(), most));
    if (count < 0)
      return system_failure("cannot read it");
    bytes.resize(count);
    if (const Result<> kept = copy ? write_all(copy.get(), bytes) : Result<>(); !kept)
      return failure("cannot keep a copy in the temporary folder: " + kept.error());
    return bytes;
  };
}

/// Checks the whole bundle, and returns a descriptor at its start. A pipe is copied on the way.
Result<Descriptor> check_bundle(Descriptor input, const SealKey& key) {
  const off_t start = lseek(input.get(), 0, SEEK_CUR);
  Descriptor copy;
  if (start < 0) {
    std::string path = variable("TMPDIR", "/tmp") + "/perch-import-XXXXXX";
    copy.reset(mkostemp(path.data(), O_CLOEXEC));
    if (!copy)
      return system_failure("cannot make a file in " + parent_path(path));
    unlink(path.c_str());
  }
  const Result<> whole =
      read_bundle(key, source_from(input.get(), copy), [](const std::string&) { return Result<>(); });
  if (!whole)
    return failure(whole.error());
  Descriptor& again = copy ? copy : input;
  lseek(again.get(), std::max<off_t>(start, 0), SEEK_SET);
  return std::move(again);
}

Result<CacheChange> send_bundle(const Descriptor& input, const SealKey& key) {
  CacheChange total;
  ImportCall call{.secret = std::string(key.secret.begin(), key.secret.end())};
  std::size_t bytes = 0;
  const auto send = [&]() -> Result<> {
    if (call.records.empty())
      return {};
    return change_cache("import", call).map([&](const CacheChange& change) {
      total.stored += change.stored;
      total.present += change.present;
      total.too_large += change.too_large;
      total.tunings += change.tunings;
      total.evicted += change.evicted;
      call.records.clear();
      bytes = 0;
    });
  };
  const auto take = [&](std::string sealed) {
    Result<> sent = bytes + sealed.size() > bytes_in_a_call ? send() : Result<>();
    bytes += sealed.size();
    call.records.push_back(std::move(sealed));
    return sent;
  };
  const Descriptor no_copy;
  return read_bundle(key, source_from(input.get(), no_copy), take).and_then(send).map([&] { return total; });
}

std::string aside(std::uint64_t count, const std::string& what) {
  return count ? "; " + std::to_string(count) + " " + what : "";
}

} // namespace

Result<> cache_keygen(const std::string& key_file) {
  return create_seal_key(key_file)
      .and_then([&] { return read_seal_key(key_file); })
      .map([&](const SealKey& key) {
        print("wrote a key with the fingerprint " + fingerprint(key) + " to " + one_line(key_file) + "\n");
      });
}

Result<> cache_export(const std::string& bundle, const std::string& key_file) {
  const Result<SealKey> key = find_key(key_file);
  if (!key)
    return failure(key.error());
  const bool piped = bundle == "-";
  if (piped && isatty(STDOUT_FILENO))
    return failure("a bundle is not text; name a file, or redirect the output");
  for (const std::string& precious : {key_path(key_file), database_path(default_cache_directory())})
    if (!piped && !real_path(bundle).empty() && real_path(bundle) == real_path(precious))
      return failure("the bundle would replace " + precious + "; name another file");
  std::signal(SIGXFSZ, SIG_IGN);
  const Result<Exported> exported =
      piped ? export_to(STDOUT_FILENO, "standard output", *key) : export_to_file(bundle, *key);
  if (!exported)
    return failure(exported.error());
  const std::string summary = "exported " + count_of(exported->entries, "artifact") + " and " +
                              count_of(exported->tunings, "tuning") + ", " + size_text(exported->bytes) +
                              aside(exported->left_out, "left out as stale, corrupt or over 256 MiB") + "\n";
  std::fputs(summary.c_str(), piped || bundle == "/dev/stdout" ? stderr : stdout);
  return {};
}

Result<> cache_import(const std::string& bundle, const std::string& key_file) {
  const Result<SealKey> key = find_key(key_file);
  if (!key)
    return failure(key.error());
  const bool piped = bundle == "-";
  const std::string name = piped ? "standard input" : bundle;
  Descriptor input(piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                         : open(bundle.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input)
    return system_failure("cannot read " + name);
  const Result<Descriptor> checked = check_bundle(std::move(input), *key);
  if (!checked)
    return failure(name + ": " + checked.error() + "; nothing was imported");
  const Result<CacheChange> total = send_bundle(*checked, *key);
  if (!total)
    return failure(name + ": " + total.error());
  print("imported " + count_of(total->stored, "artifact") + " and " + count_of(total->tunings, "tuning") +
        aside(total->present, "already here") + aside(total->too_large, "too large for the cache") +
        aside(total->evicted, "evicted to make room") + "\n");
  return {};
}

} // namespace perch::cli
