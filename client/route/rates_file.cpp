// The file is a BLAKE2b hash, and then the message that it is the hash of. It is replaced whole, so a reader
// needs no lock. Of two writers at once, one's entry is lost, and is measured again.
#include "client/route/rates_file.h"

#include "client/guest/log.h"
#include "proto/wire.h"
#include "support/cache_directory.h"
#include "support/descriptor.h"
#include "support/environment.h"
#include "support/hash.h"
#include "support/host_cpu.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>

namespace perch {
namespace {

constexpr std::size_t most_entries = 32;
constexpr std::size_t most_bytes = 64U << 10;
constexpr std::uint64_t lifetime_seconds =
    std::uint64_t{30} * 86400; // A card that never wins may be replaced unseen.

/// Of a processor, or with a `path` of a card.
struct Entry {
  std::string name;
  std::string path;
  std::uint64_t measured_at = 0;
  CpuRates cpu;
  GpuRates gpu;
};

struct Entries {
  std::vector<Entry> all; // The newest first.
};

} // namespace

template <>
struct wire::Fields<CpuRates> {
  static void visit(auto& x, auto&& field) {
    field(1, x.operations_per_second);
    field(2, x.bytes_per_second);
  }
};

template <>
struct wire::Fields<GpuRates> {
  static void visit(auto& x, auto&& field) {
    field(1, x.nanoseconds_per_call);
    field(2, x.nanoseconds_per_launch);
    field(3, x.bytes_to_device_per_second);
    field(4, x.bytes_to_host_per_second);
    field(5, x.device_bytes_per_second);
    field(6, x.operations_per_second);
    field(7, x.thread_operations_per_second);
  }
};

template <>
struct wire::Fields<Entry> {
  static void visit(auto& x, auto&& field) {
    field(1, x.name);
    field(2, x.path);
    field(3, x.measured_at);
    field(4, x.cpu);
    field(5, x.gpu);
  }
};

template <>
struct wire::Fields<Entries> {
  static void visit(auto& x, auto&& field) { field(1, x.all); }
};

namespace {

/// All that settles which card a process gets. A home directory may be shared between machines.
std::string path_to_card(const std::string& cuda_library) {
  utsname host{};
  uname(&host);
  return host.nodename + ("\n" + cuda_library) + "\n" + variable("CUDA_VISIBLE_DEVICES");
}

std::string checksum(std::string_view message) {
  const Digest digest = hash(message);
  return {digest.begin(), digest.end()};
}

template <typename Group>
bool has_no_zero(const Group& rates) {
  bool all = true;
  wire::Fields<Group>::visit(rates, [&](int, std::uint64_t rate) { all &= rate > 0; });
  return all;
}

Entries read_entries(const std::string& directory) {
  // A pipe in the file's place must not block the host.
  const Descriptor file(open((directory + "/rates").c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !check_cache_directory(directory).value_or(false))
    return {};
  std::string bytes(std::min<std::size_t>(status.st_size, most_bytes), '\0');
  if (read(file.get(), bytes.data(), bytes.size()) < static_cast<ssize_t>(sizeof(Digest)))
    return {};
  const std::string_view message = std::string_view(bytes).substr(sizeof(Digest));
  if (!bytes.starts_with(checksum(message)))
    return {};
  Entries entries = wire::parse<Entries>(message, "rates").value_or(Entries{});
  const auto now = static_cast<std::uint64_t>(std::time(nullptr));
  std::erase_if(entries.all, [&](const Entry& entry) {
    return now - entry.measured_at > lifetime_seconds || !has_no_zero(entry.cpu) || !has_no_zero(entry.gpu);
  });
  return entries;
}

void store(const std::string& directory, Entry entry) {
  if (!check_cache_directory(directory).value_or(false))
    return;
  Entries entries = read_entries(directory);
  std::erase_if(entries.all,
                [&](const Entry& old) { return old.name == entry.name && old.path == entry.path; });
  entry.measured_at = std::time(nullptr);
  entries.all.insert(entries.all.begin(), std::move(entry));
  entries.all.resize(std::min(entries.all.size(), most_entries));
  const std::string message = wire::payload(entries);
  const std::string bytes = checksum(message) + message;
  const std::string path = directory + "/rates";

  const QuietWrites quiet;
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file && !(write_all(file.get(), bytes) && rename(draft.c_str(), path.c_str()) == 0))
    unlink(draft.c_str());
}

} // namespace

KnownRates load_rates(const std::string& directory, const std::string& cuda_library) {
  KnownRates known;
  const std::vector<Entry> entries = read_entries(directory).all;
  if (entries.empty())
    return known;
  const std::string processor = host_cpu_model();
  const auto cpu =
      std::ranges::find_if(entries, [&](const Entry& e) { return e.path.empty() && e.name == processor; });
  if (cpu != entries.end()) {
    known.rates.cpu = cpu->cpu;
    known.cpu_measured = true;
  }
  if (const auto gpu = std::ranges::find(entries, path_to_card(cuda_library), &Entry::path);
      gpu != entries.end()) {
    known.rates.gpu = gpu->gpu;
    known.gpu_name = gpu->name;
  }
  return known;
}

void store_rates(const std::string& directory, const CpuRates& rates) {
  store(directory, {.name = host_cpu_model(), .cpu = rates});
}

void store_rates(const std::string& directory, const std::string& cuda_library, const std::string& gpu_name,
                 const GpuRates& rates) {
  store(directory, {.name = gpu_name, .path = path_to_card(cuda_library), .gpu = rates});
}

} // namespace perch
