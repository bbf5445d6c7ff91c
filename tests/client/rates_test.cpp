#include "client/route/machine.h"
#include "client/route/measure.h"
#include "support/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

namespace perch {
namespace {

constexpr CpuRates cpu{11, 12};
constexpr GpuRates gpu{1, 2, 3, 4, 5, 6, 7};

class StoredRates : public testing::Test {
protected:
  bool knows_nothing() const {
    const KnownRates known = load_rates(folder.path(), "a.so");
    return !known.cpu_measured && known.gpu_name.empty() && known.rates.cpu == CpuRates{} &&
           known.rates.gpu == GpuRates{};
  }

  TemporaryFolder folder = TemporaryFolder::create().value();
  std::string file = folder.path() + "/rates";
};

TEST_F(StoredRates, LastAcrossProcessesForEachCard) {
  EXPECT_TRUE(knows_nothing());
  Machine first(folder.path(), "a.so");
  first.update(cpu);
  first.update("Old card", {.nanoseconds_per_call = 9});
  first.update("New\ncard", gpu);
  Machine(folder.path(), "b.so").update("Other card", {.nanoseconds_per_call = 8});
  EXPECT_EQ(first.rates().gpu, gpu);

  const Machine second(folder.path(), "a.so");
  EXPECT_TRUE(second.known().cpu_measured);
  EXPECT_EQ(second.rates().cpu, cpu);
  EXPECT_EQ(second.known().gpu_name, "New\ncard");
  EXPECT_EQ(second.rates().gpu, gpu);
  EXPECT_EQ(load_rates(folder.path(), "b.so").gpu_name, "Other card");
  EXPECT_EQ(load_rates(folder.path(), "c.so").rates.gpu, GpuRates{});

  struct stat status{};
  ASSERT_EQ(stat(file.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
}

TEST_F(StoredRates, AnyDamageGivesTheEstimatesAndIsRepaired) {
  store_rates(folder.path(), "a.so", "Card", gpu);
  const std::string whole = read_file(file).value();
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, i)}) {
      ASSERT_TRUE(write_file(file, damaged));
      EXPECT_TRUE(knows_nothing()) << i;
    }
  }
  store_rates(folder.path(), cpu);
  EXPECT_EQ(load_rates(folder.path(), "a.so").rates.cpu, cpu);
}

TEST_F(StoredRates, RefuseAZeroAPipeAndADirectoryThatOthersCanWrite) {
  store_rates(folder.path(), CpuRates{0, 1});
  EXPECT_TRUE(knows_nothing());
  remove_tree(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_TRUE(knows_nothing());
  store_rates(folder.path(), cpu);
  EXPECT_FALSE(knows_nothing());
  ASSERT_EQ(chmod(folder.path().c_str(), 0777), 0);
  EXPECT_TRUE(knows_nothing());
}

TEST(Measuring, GivesRatesThatAProcessorCouldHave) {
  const CpuRates measured = measure_cpu();
  for (const std::uint64_t rate : {measured.operations_per_second, measured.bytes_per_second}) {
    EXPECT_GT(rate, 1'000'000U);
    EXPECT_LT(rate, 1'000'000'000'000U); // A loop that was optimised away would show here.
  }
}

} // namespace
} // namespace perch
