// Kept, device and managed memory, on the simulator. tests/host/test_kept.py does the same for compiled code.
#include "client/runtime/whereabouts.h"
#include "tests/client/checks.h"

#include <xmmintrin.h>

#include <random>
#include <thread>

namespace perch::sample {
namespace {

/// Sends this thread's calls away from the GPU, and changes no result of these tests.
struct Flushing {
  Flushing() { _mm_setcsr(before | _MM_FLUSH_ZERO_ON); }
  Flushing(const Flushing&) = delete;
  ~Flushing() { _mm_setcsr(before); }
  unsigned before = _mm_getcsr();
};

struct Residency : testing::Test {
  Residency() { host.load(); }
  void TearDown() override {
    EXPECT_EQ(perch_check(), PERCH_OK) << perch_last_error();
    for (const void* address : kept)
      EXPECT_EQ(perch_unkeep(address), PERCH_OK);
    gpu.reset();
    perch_trim(host.client);
    EXPECT_EQ(simulated("violations"), violations);
    EXPECT_EQ(simulated("live_allocations"), 0);
  }

  void keep(const void* address, std::size_t bytes) {
    ASSERT_EQ(perch_keep(host.client, address, bytes), PERCH_OK) << perch_last_error();
    kept.push_back(address);
  }
  void keep_all() { keep(a.data(), a.size() * 8); }
  double* keep_on_gpu(bool managed) {
    gpu.emplace(a, managed);
    keep(gpu->data(), gpu->bytes());
    return gpu->data();
  }

  /// On `target`, which stands for `a`, and on `expected`.
  void add(double* target, long offset, long rows, long columns, long pitch) {
    host.function<AddToBlock>("add_to_block")(2, rows, columns, pitch, target + offset);
    add_to_block(2, rows, columns, pitch, &expected[offset]);
  }
  bool fetches_right() { return perch_fetch(a.data(), a.size() * 8) == PERCH_OK && a == expected; }
  Json total(const char* field) const { return region_of(host, "add_to_block")[field]; }

  Host host{Settings{{"log", "off"}, {"device", "cuda"}}};
  std::vector<double> a = ramp(2000);
  std::vector<double> expected = a;
  std::optional<GpuMemory> gpu;
  std::vector<const void*> kept;
  const std::int64_t violations = simulated("violations");
};

TEST_F(Residency, AKeptArrayCrossesOnceAndOnlyWhatChangedCrossesAgain) {
  keep_all();
  for (int call = 0; call < 3; ++call)
    add(a.data(), 0, 10, 12, 20);
  const int hull = (9 * 20 + 12) * 8;
  EXPECT_EQ(total("bytes_to_device"), hull);
  EXPECT_EQ(total("bytes_to_host"), 0);
  EXPECT_EQ(total("allocations"), 2); // The image and the staging ring: the kernel works in place.
  EXPECT_TRUE(a == ramp(2000));

  a[45] = expected[45] = -7;
  EXPECT_EQ(perch_changed(&a[45], 8), PERCH_OK);
  add(a.data(), 0, 10, 12, 20);
  EXPECT_EQ(total("bytes_to_device"), hull + 8);
  const std::int64_t fetched = simulated("bytes_to_host");
  EXPECT_TRUE(fetches_right() && fetches_right());
  EXPECT_EQ(simulated("bytes_to_host") - fetched, hull);
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 4");
}

TEST_F(Residency, OnceItIsNotKeptNothingIsAssumed) {
  keep_all();
  add(a.data(), 0, 10, 12, 20);
  EXPECT_EQ(perch_unkeep(a.data()), PERCH_OK);
  EXPECT_TRUE(a == expected);
  a[45] = expected[45] = -7;
  add(a.data(), 0, 10, 12, 20);
  EXPECT_TRUE(a == expected);
}

TEST_F(Residency, AnArrayThatIsOnlyWrittenIsNotSent) {
  keep_all();
  host.function<Scale>("scale")(1000, &a[1000], a.data());
  for (int i = 0; i < 1000; ++i)
    expected[1000 + i] = 3.0 * i;
  EXPECT_EQ(region_of(host, "scale")["bytes_to_device"], 8000);
  EXPECT_TRUE(fetches_right());
}

TEST_F(Residency, ACallOnTheCpuSeesAndLeavesTheNewestData) {
  keep_all();
  add(a.data(), 0, 10, 12, 20);
  add(a.data(), 0, 10, 12, 11); // Its rows overlap.
  add(a.data(), 0, 10, 12, 20);
  {
    const Flushing flushing;
    add(a.data(), 4, 10, 12, 20);
  }
  add(a.data(), 0, 10, 12, 20);
  EXPECT_TRUE(fetches_right());
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 3, arrays overlap: 1, floating-point mode: 1");
}

TEST_F(Residency, ACallOnTheCpuLeavesOtherArraysOnTheDevice) {
  keep_all();
  add(a.data(), 0, 10, 12, 20);
  const std::int64_t fetched = simulated("bytes_to_host");
  {
    const Flushing flushing;
    add(a.data(), 1000, 10, 12, 20);
    EXPECT_TRUE(host.scales_right(10));
  }
  EXPECT_EQ(simulated("bytes_to_host"), fetched);
  EXPECT_TRUE(fetches_right());
}

TEST_F(Residency, AnEarlyLoadSeesTheDevicesValue) {
  keep(&host.factor, sizeof host.factor);
  const double five = 5;
  double result = 0;
  Host writer;
  writer.load();
  writer.function<Scale>("scale")(1, &host.factor, &five);
  EXPECT_EQ(host.factor, 3);
  host.function<Scale>("scale")(1, &result, &five);
  EXPECT_EQ(result, 75);
  EXPECT_EQ(routes(host, "scale"), "cuda: 1");
}

TEST_F(Residency, VerifyingComparesOnTheNewestData) {
  keep_all();
  add(a.data(), 0, 10, 12, 20);
  Host verifier(Settings{{"verify", "on"}});
  verifier.load();
  verifier.function<AddToBlock>("add_to_block")(1, 10, 12, 20, a.data());
  add_to_block(1, 10, 12, 20, expected.data());
  add(a.data(), 0, 10, 12, 20);
  EXPECT_TRUE(fetches_right());
  EXPECT_EQ(region_of(verifier, "add_to_block")["verified"], 1);
  EXPECT_EQ(perch_mismatch_count(verifier.client), 0U);
}

// Arrays lie within a range, across two, or outside; aligned or not; forwards or backwards.
TEST_F(Residency, RandomCallsChangesAndFetchesAgreeWithPlainMemory) {
  keep(&a[100], 900 * 8);
  keep(&a[1000], 700 * 8);
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  const auto below = [&](long limit) { return static_cast<long>(random() % limit); };
  for (int step = 0; step < 600; ++step) {
    const long at = 150 + below(1600);
    const long count = 1 + below(100);
    if (const long kind = below(8); kind < 5) {
      add(a.data(), at, 1 + below(6), 1 + below(10), (8 + below(12)) * (below(4) ? 1 : -1));
    } else if (kind == 5) {
      std::fill_n(&a[at], count, step);
      std::fill_n(&expected[at], count, step);
      ASSERT_EQ(perch_changed(&a[at], count * 8), PERCH_OK);
    } else {
      ASSERT_EQ(perch_fetch(&a[at], count * 8), PERCH_OK);
      ASSERT_TRUE(std::equal(&a[at], &a[at + count], &expected[at])) << step;
    }
  }
  EXPECT_TRUE(fetches_right());
  EXPECT_GT(total("runs")["cuda"], 300);
}

TEST_F(Residency, ThreadsShareARangeThatTheyOnlyRead) {
  keep_all();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (int round = 0; round < 10; ++round) {
        std::vector<double> to(2000);
        ASSERT_EQ(perch_keep(host.client, to.data(), 16000), PERCH_OK);
        host.function<Scale>("scale")(2000, to.data(), a.data());
        EXPECT_EQ(perch_unkeep(to.data()), PERCH_OK);
        EXPECT_EQ(to[1999], 3 * 1999);
      }
    });
  threads.clear();
  EXPECT_EQ(region_of(host, "scale")["bytes_to_device"], 16000);
}

TEST_F(Residency, DeviceMemoryIsUsedInPlaceOrCopiedOnTheDevice) {
  double* const data = keep_on_gpu(false);
  add(data, 0, 10, 12, 20);
  EXPECT_EQ(total("allocations"), 0);
  add(data, 1, 10, 12, 20);
  add(data, 0, 10, 12, 21);
  add(data, 500, 10, 12, -20);
  EXPECT_TRUE(gpu->read() == expected);
  EXPECT_EQ(total("bytes_to_device"), 0);
  EXPECT_EQ(total("bytes_to_host"), 0);
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 4");
}

TEST_F(Residency, OnlyMarkedElementsOfDeviceMemoryAreWritten) {
  auto* const bytes = reinterpret_cast<char*>(keep_on_gpu(false));
  const double from[] = {-1, -2, -3};
  for (const long offset : {0, 81, 164}) { // In place, and copied by bytes and by words.
    host.function<CopyWanted>("copy_wanted")(3, reinterpret_cast<double*>(bytes + offset), "\1\0\1", from);
    for (const long i : {0, 2})
      std::memcpy(reinterpret_cast<char*>(expected.data()) + offset + 8 * i, &from[i], 8);
  }
  EXPECT_EQ(std::memcmp(gpu->read().data(), expected.data(), gpu->bytes()), 0);
  EXPECT_EQ(routes(host, "copy_wanted"), "cuda: 3");
}

TEST_F(Residency, DeviceMemoryNeedsNoForceAndIsNotVerified) {
  double* const data = keep_on_gpu(false);
  Host other(Settings{{"force", "0"}, {"verify", "on"}});
  other.load();
  other.function<AddToBlock>("add_to_block")(1, 1, 1, 4, data);
  add_to_block(1, 1, 1, 4, expected.data());
  EXPECT_TRUE(gpu->read() == expected);
  EXPECT_EQ(routes(other, "add_to_block"), "cuda: 1");
}

TEST_F(Residency, ACallThatCannotUseDeviceMemoryOnTheGpuSaysWhy) {
  double* const data = keep_on_gpu(false);
  const auto expect_refusal = [&](const char* cause) {
    EXPECT_EQ(perch_check(), PERCH_DATA_LOST);
    EXPECT_THAT(perch_last_error(), HasSubstr(cause));
    EXPECT_EQ(perch_check(), PERCH_OK);
    EXPECT_TRUE(gpu->read() == expected);
  };
  host.function<AddToBlock>("add_to_block")(1, 10, 12, 11, data);
  expect_refusal("arrays overlap");
  host.function<Scale>("scale")(10, a.data(), data + 1995);
  expect_refusal("the CPU cannot touch it");
  host.function<Scale>("scale")(0, data, data); // The guard fails before the arrays are known.
  expect_refusal("needs device memory");
  const Flushing flushing;
  host.function<AddToBlock>("add_to_block")(1, 10, 12, 20, data);
  expect_refusal("floating-point mode");
  EXPECT_TRUE(host.scales_right(10));
}

TEST_F(Residency, ManagedMemoryServesBothRoutes) {
  double* const data = keep_on_gpu(true);
  add(data, 0, 10, 12, 20);
  add(data, 0, 10, 12, 11);
  add(data, 1, 10, 12, 20);
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), data));
  EXPECT_EQ(total("bytes_to_device"), 0);
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 2, arrays overlap: 1");
}

TEST_F(Residency, BadRangesAreRefused) {
  const auto expect_invalid = [](perch_status status, const char* cause) {
    EXPECT_EQ(status, PERCH_INVALID_ARGUMENT);
    EXPECT_THAT(perch_last_error(), HasSubstr(cause));
  };
  keep(&a[100], 800);
  gpu.emplace(a, false);
  expect_invalid(perch_keep(host.client, a.data(), 801), "overlaps the kept memory at 0x");
  expect_invalid(perch_keep(nullptr, a.data(), 8), "null pointer");
  expect_invalid(perch_fetch(nullptr, 8), "null pointer");
  expect_invalid(perch_changed(a.data(), SIZE_MAX), "past the end of memory");
  expect_invalid(perch_keep(host.client, reinterpret_cast<void*>(4096), 8), "neither readable nor");
  expect_invalid(perch_keep(host.client, gpu->data(), gpu->bytes() + 5), "5 bytes past the end");
  expect_invalid(perch_unkeep(&a[101]), "not the start");
}

TEST_F(Residency, NothingIsKeptWithoutAGpuOrWhileAModuleIsPending) {
  gpu.emplace(a, false);
  for (const Settings& settings :
       {Settings{{"device", "cpu"}}, Settings{{"disable", "on"}}, Settings{{"cuda-library", "libm.so.6"}}}) {
    const Host other(settings);
    EXPECT_EQ(perch_keep(other.client, a.data(), 80), PERCH_UNCHANGED);
    EXPECT_EQ(perch_keep(other.client, gpu->data(), 80), PERCH_UNAVAILABLE);
  }
  host.hold_courier(true);
  host.submit("pending");
  EXPECT_EQ(perch_keep(host.client, a.data(), 80), PERCH_PENDING);
  EXPECT_TRUE(perch_changed(a.data(), 80) == PERCH_OK && fetches_right() &&
              perch_unkeep(a.data()) == PERCH_OK);
  host.hold_courier(false);
}

TEST(Whereabouts, AgreesWithAStateForEachByte) {
  std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed)
  Whereabouts runs({10, 40});
  std::vector<Where> model(30, Where::host);
  for (int step = 0; step < 3000; ++step) {
    const Hull bytes{random() % 50, random() % 50};
    const auto from = static_cast<Where>(random() % 4);
    const auto to = static_cast<Where>(random() % 4);
    const bool all = step % 2 == 0;
    all ? runs.set(bytes, to) : runs.replace(bytes, from, to);
    for (std::uintptr_t byte = 10; byte < 40; ++byte) {
      Where& where = model[byte - 10];
      where = bytes.meets({byte, byte + 1}) && (all || where == from) ? to : where;
      ASSERT_EQ(runs.count({byte, byte + 1}, where), 1U) << step;
    }
    ASSERT_EQ(runs.count({0, 50}, to), static_cast<std::uint64_t>(std::ranges::count(model, to)));
  }
}

TEST(Whereabouts, KeepsUpWithAColumnOfAVeryTallMatrix) {
  constexpr std::uintptr_t rows = 1 << 18;
  constexpr Hull all{0, rows * 64};
  Whereabouts runs(all);
  runs.set(all, Where::device);
  for (std::uintptr_t row = rows; row-- > 0;)
    runs.set({row * 64, row * 64 + 8}, Where::host);
  runs.replace(all, Where::host, Where::both);
  EXPECT_EQ(runs.count(all, Where::both), rows * 8);
}

} // namespace
} // namespace perch::sample
