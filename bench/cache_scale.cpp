// Times a hit in a cache of 100 entries and in one of 100,000, for keys drawn at random.
//
//   perch-bench-scale [ENTRIES [ARTIFACT_BYTES]]
#include "cache/store.h"
#include "cache/writer.h"
#include "client/courier/courier.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/socket.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/statistics.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <random>

namespace perch {
namespace {

constexpr int rounds = 20;
constexpr int hits_in_a_round = 200;

template <typename T, typename Error>
T must(tl::expected<T, Error> result) {
  if (!result) {
    if constexpr (std::is_same_v<Error, std::string>)
      throw std::runtime_error(result.error());
    else
      throw std::runtime_error(result.error().message);
  }
  if constexpr (!std::is_void_v<T>)
    return std::move(*result);
}

CompileRequest request_for(int number) {
  return {"module " + std::to_string(number)};
}

/// Writes the rows that a store would, in large transactions. No compile is needed, since the entries are
/// marked as made elsewhere.
void fill(const std::string& directory, int entries, std::size_t artifact_bytes) {
  const Artifact artifact{.native = std::string(artifact_bytes, 'x'),
                          .regions = {{.function = "kernel", .kernels = {{"kernel_0"}}, .ptx = "ptx"}}};
  const std::string bytes = encode(artifact);
  const Provenance tools = foreign_provenance();
  must(Connections(directory).write([&](sql::Database& database) {
    database.execute("PRAGMA synchronous = OFF; PRAGMA cache_size = -200000");
    for (int number = 0; number < entries;) {
      sql::Transaction transaction(database);
      for (const int end = std::min(entries, number + 10000); number < end; ++number) {
        const CompileRequest request = request_for(number);
        const Key key = compute_key(request.module, request.options);
        insert_entry(database, entry_of({key, request.options, tools, bytes, 1000, &request}, artifact),
                     artifact, tools);
      }
      transaction.commit();
    }
  }));
}

struct Subject {
  explicit Subject(int entries) : entries(entries) {}
  ~Subject() { static_cast<void>(control_through_courier(address, "stop")); }

  int entries;
  TemporaryFolder folder = must(TemporaryFolder::create());
  DaemonAddress address{folder.path(), "", copy_environment()};
  std::optional<CacheWriter> cache;
  std::optional<rpc::Connection> daemon;
};

using Subjects = std::array<Subject, 2>;

/// `hit` says whether it was one. The two caches take turns, so that a busy spell falls on both alike.
/// At most `keys` are asked for, which are spread over the whole cache.
void compare(const char* name, Subjects& subjects, int in_a_round, const auto& hit, const auto& prepare,
             int keys = INT_MAX) {
  std::mt19937 random(std::random_device{}());
  std::array<std::vector<double>, 2> samples;
  for (int round = 0; round < 2 * rounds; ++round) {
    Subject& subject = subjects[round % 2];
    const int drawn = std::min(keys, subject.entries);
    for (int n = 0; n < in_a_round; ++n) {
      const CompileRequest request =
          request_for(static_cast<int>(random() % drawn) * (subject.entries / drawn));
      const Key key = compute_key(request.module, request.options);
      prepare(subject);
      const auto start = std::chrono::steady_clock::now();
      if (!hit(subject, request, key))
        throw std::runtime_error(std::string(name) + ": not a hit");
      samples[round % 2].push_back(
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
  }
  const double small = median(samples[0]);
  const double large = median(samples[1]);
  std::printf("| %s | %.1f | %.1f | %.2f |\n", name, small, large, large / small);
}

void run(int entries, std::size_t artifact_bytes) {
  Subjects subjects{Subject(100), Subject(entries)};
  for (Subject& subject : subjects)
    fill(subject.folder.path(), subject.entries, artifact_bytes);
  std::printf("| Median microseconds | 100 entries | %d entries | Ratio |\n| --- | --- | --- | --- |\n",
              entries);
  const auto nothing = [](Subject&) {};
  const auto stop = [](Subject& subject) { must(control_through_courier(subject.address, "stop")); };

  compare(
      "A client's direct read", subjects, hits_in_a_round,
      [](Subject& subject, const CompileRequest&, const Key& key) {
        return must(read_cached_artifact(subject.folder.path(), key)).has_value();
      },
      nothing);

  for (Subject& subject : subjects)
    subject.cache.emplace(subject.folder.path());
  compare(
      "The daemon's look-up alone", subjects, hits_in_a_round,
      [](Subject& subject, const CompileRequest&, const Key& key) {
        return must(subject.cache->find(key, {})).kind == Lookup::Kind::hit;
      },
      nothing);
  for (Subject& subject : subjects)
    subject.cache.reset();

  compare(
      "Starting a daemon, and its first hit", subjects, 1,
      [](Subject& subject, const CompileRequest& request, const Key&) {
        return compile_through_courier(subject.address, request).status == CompileStatus::cached;
      },
      stop);

  for (Subject& subject : subjects)
    subject.daemon.emplace(must(rpc::connect_to(rpc::socket_path(subject.folder.path()))));
  const auto ask = [](Subject& subject, const CompileRequest& request, const Key&) {
    return must(subject.daemon->compile(request)).reply.status == CompileStatus::cached;
  };
  compare("A hit over gRPC, on any key", subjects, hits_in_a_round, ask, nothing);
  compare("A hit over gRPC, on 100 keys", subjects, hits_in_a_round, ask, nothing, 100);
  compare(
      "The daemon's status", subjects, 10,
      [](Subject& subject, const CompileRequest&, const Key&) {
        return subject.daemon->status().has_value();
      },
      nothing);
  for (Subject& subject : subjects)
    subject.daemon.reset();
}

} // namespace
} // namespace perch

int main(int argc, char** argv) {
  try {
    perch::run(argc > 1 ? std::max(1, std::stoi(argv[1])) : 100000, argc > 2 ? std::stoul(argv[2]) : 8192);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perch-bench-scale: %s\n", error.what());
    return 1;
  }
}
