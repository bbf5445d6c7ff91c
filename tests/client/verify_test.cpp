// Verify mode, on kernels that have been made wrong on purpose.
#include "tests/client/checks.h"

#include <sys/mman.h>

#include <cmath>

namespace perch::sample {
namespace {

struct Verify : testing::Test {
  void load(const char* function, const char* from, const char* to, bool exact = true) {
    Artifact changed = artifact();
    edit_ptx(changed, function, from, to);
    for (RegionInfo& region : changed.regions)
      region.exact = exact;
    host.load(changed);
  }

  /// The number of mismatches that one call of a changed `scale` adds.
  std::uint64_t scale_mismatches(const std::string& afterwards, bool exact, std::vector<double> from) {
    load("scale", "mul.rn.f64 %x, %x, %y;", ("mul.rn.f64 %x, %x, %y;" + afterwards).c_str(), exact);
    const std::uint64_t before = perch_mismatch_count(host.client);
    std::vector<double> to(from.size());
    host.function<Scale>("scale")(std::ssize(to), to.data(), from.data());
    EXPECT_EQ(region_of(host, "scale")["verified"], 1);
    return perch_mismatch_count(host.client) - before;
  }

  Host host{Settings{{"verify", "1"}, {"log", "off"}}};
};

TEST_F(Verify, RightKernelsAgreeAndTheOriginalRunsOnce) {
  host.load();
  std::vector<double> a = ramp(400);
  std::vector<double> expected = a;
  host.function<AddToBlock>("add_to_block")(2, 10, 11, -20, &a[300]);
  add_to_block(2, 10, 11, -20, &expected[300]);
  EXPECT_EQ(a, expected);
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 1");
  EXPECT_EQ(region_of(host, "add_to_block")["verified"], 1);
  EXPECT_EQ(perch_mismatch_count(host.client), 0U);
}

TEST(VerifyMessage, NamesTheFirstDifference) {
  Host host(Settings{{"verify", "1"}});
  Artifact changed = artifact();
  edit_ptx(changed, "add_to_block", "cvt.rn.f64.s64 %y, %u;", "min.s64 %u, %u, 2; cvt.rn.f64.s64 %y, %u;");
  host.load(changed);
  std::vector<double> a(100, 0.25);
  testing::internal::CaptureStderr();
  host.function<AddToBlock>("add_to_block")(1, 5, 5, 10, a.data());
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "perch: sample.c:7: add_to_block: verify: the routes differ: "
            "a[3][1] is 2.5 on the device and 3.5 in the original\n");
  EXPECT_EQ(a[31], 3.5);
  EXPECT_EQ(perch_mismatch_count(host.client), 1U);
  EXPECT_EQ(region_of(host, "add_to_block")["first_difference"],
            Json::parse(R"({"array": "a", "subscripts": [3, 1], "device": "2.5", "original": "3.5"})"));
}

TEST_F(Verify, AnExactRegionMayDifferOnlyInItsNaNs) {
  const std::string flip_sign = "mov.b64 %u, %x; xor.b64 %u, %u, 0x8000000000000000; mov.b64 %x, %u;";
  EXPECT_EQ(scale_mismatches(flip_sign, true, {NAN}), 0U);
  EXPECT_EQ(scale_mismatches(flip_sign, true, {0.0}), 1U);
  EXPECT_EQ(scale_mismatches(flip_sign, false, {INFINITY}), 1U);
}

TEST_F(Verify, OnlyAnInexactRegionHasATolerance) {
  const std::string last_bit = "mov.b64 %u, %x; xor.b64 %u, %u, 1; mov.b64 %x, %u;";
  const std::string sixth_digit = "mov.b64 %u, %x; xor.b64 %u, %u, 0x100000000; mov.b64 %x, %u;";
  EXPECT_EQ(scale_mismatches(last_bit, true, {1, 2}), 1U);
  EXPECT_EQ(scale_mismatches(last_bit, false, {1, 2, 0}), 0U);
  EXPECT_EQ(scale_mismatches(sixth_digit, false, {1, 2}), 1U);
}

TEST_F(Verify, AFieldOfARecordIsComparedAsAFloat) {
  for (const bool exact : {false, true}) {
    load("advance", "st.global.f64", "add.rn.f64 %x, %x, 0d3CC0000000000000; st.global.f64", exact);
    Record records[] = {{0, 1, NAN}, {0, 1, 1}};
    host.function<Advance>("advance")(2, records);
    EXPECT_EQ(region_of(host, "advance")["mismatches"], exact ? 1 : 0);
  }
  EXPECT_EQ(region_of(host, "advance")["first_difference"], Json::parse(R"(
    {"array": "records", "subscripts": [1, 8], "device": "2.0000000000000004", "original": "2"})"));
}

TEST_F(Verify, AWriteThatOnlyTheOriginalMadeIsFoundInAShortArray) {
  load("copy_wanted", "setp.eq.u16 %p, %h, 0", "setp.ne.u16 %p, %h, 1");
  auto* to =
      static_cast<double*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(to + 512, 4096, PROT_NONE), 0);
  std::vector<char> wanted(1024);
  for (const char mark : {1, 2}) {
    wanted[std::size_t{10} * mark] = mark;
    host.function<CopyWanted>("copy_wanted")(1024, to, wanted.data(), ramp(1024).data());
    EXPECT_EQ(perch_mismatch_count(host.client), mark - 1U);
  }
  EXPECT_EQ(region_of(host, "copy_wanted")["first_difference"],
            Json::parse(R"({"array": "to", "subscripts": [20], "device": "not written", "original": "20"})"));
  munmap(to, 8192);
}

} // namespace
} // namespace perch::sample
