// Of two writers at once, one's entry is lost, and is measured again.
#include "client/route/rates_file.h"

#include "client/guest/sealed_file.h"
#include "proto/wire.h"
#include "support/environment.h"
#include "support/host_cpu.h"

#include <sys/utsname.h>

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
std::string path_to_card(const std::string& device_path) {
  utsname host{};
  uname(&host);
  return host.nodename + ("\n" + device_path) + "\n" + variable("CUDA_VISIBLE_DEVICES");
}

template <typename Group>
bool has_no_zero(const Group& rates) {
  bool all = true;
  wire::Fields<Group>::visit(rates, [&](int, std::uint64_t rate) { all &= rate > 0; });
  return all;
}

Entries read_entries(const std::string& directory) {
  const std::string message = read_sealed(directory, "rates", most_bytes).value_or("");
  Entries entries = wire::parse<Entries>(message, "rates").value_or(Entries{});
  const auto now = static_cast<std::uint64_t>(std::time(nullptr));
  std::erase_if(entries.all, [&](const Entry& entry) {
    return now - entry.measured_at > lifetime_seconds || !has_no_zero(entry.cpu) || !has_no_zero(entry.gpu);
  });
  return entries;
}

void store(const std::string& directory, Entry entry) {
  Entries entries = read_entries(directory);
  std::erase_if(entries.all,
                [&](const Entry& old) { return old.name == entry.name && old.path == entry.path; });
  entry.measured_at = std::time(nullptr);
  entries.all.insert(entries.all.begin(), std::move(entry));
  entries.all.resize(std::min(entries.all.size(), most_entries));
  write_sealed(directory, "rates", wire::payload(entries));
}

} // namespace

KnownRates load_rates(const std::string& directory, const std::string& device_path) {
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
  if (const auto gpu = std::ranges::find(entries, path_to_card(device_path), &Entry::path);
      gpu != entries.end()) {
    known.rates.gpu = gpu->gpu;
    known.gpu_name = gpu->name;
  }
  return known;
}

void store_rates(const std::string& directory, const CpuRates& rates) {
  store(directory, {.name = host_cpu_model(), .cpu = rates});
}

void store_rates(const std::string& directory, const std::string& device_path, const std::string& gpu_name,
                 const GpuRates& rates) {
  store(directory, {.name = gpu_name, .path = path_to_card(device_path), .gpu = rates});
}

} // namespace perch
