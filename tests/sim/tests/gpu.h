#pragma once

#include "tests/sim/driver/api.h"

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(call, Status::success)
#define ASSERT_OK(call) ASSERT_EQ(call, Status::success)

namespace perch::sim {

struct Shape {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
};

inline Shape linear(unsigned blocks, unsigned threads) {
  return {{blocks, 1, 1}, {threads, 1, 1}};
}

/// A module whose kernel `k(data)` runs `body`. It finds `data` in %data, its thread's index in %t, its
/// block's in %b, and the address of the word data[%t] in %own. It has eight each of %p, %h, %r and %d, and
/// shared `tile[1024]`.
std::string kernel(const std::string& body, const std::string& before = "");

/// A fresh context for each test, which fails if it causes a violation that it did not expect.
class Gpu : public testing::Test {
protected:
  void SetUp() override;
  void TearDown() override;

  /// Drops the context, and with it any sticky error.
  void restart();
  Handle load(const std::string& ptx);
  Handle function(Handle module, const std::string& name = "k");
  Address allocate(size_t size);
  /// By default, non-blocking.
  Handle stream(unsigned flags = 1);
  Handle event();
  uint32_t* pinned_word(uint32_t value);
  /// A kernel in which each thread adds one to its word.
  Handle increment();
  Status launch(Handle function, const Shape& shape, std::vector<Address> arguments, Handle stream = 0);
  /// Launches `k` and waits.
  Status run(const std::string& ptx, const Shape& shape, Address data);
  /// Runs `k` on a copy of `data`, and returns what it left there.
  std::vector<uint32_t> run_on(const std::string& ptx, const Shape& shape, const std::vector<uint32_t>& data);

  /// Expects `action` to return `status` and to report one violation, in one line that holds `words`.
  void expect_violation(Status status, const std::string& words, const std::function<Status()>& action);

  /// How much a total has grown since the test began.
  int64_t total(const std::string& name) const;

  template <typename T>
  Address upload(const std::vector<T>& values) {
    const Address address = allocate(values.size() * sizeof(T));
    EXPECT_OK(cuMemcpyHtoD_v2(address, values.data(), values.size() * sizeof(T)));
    EXPECT_OK(cuCtxSynchronize());
    return address;
  }

  template <typename T = uint32_t>
  std::vector<T> download(Address address, size_t count) {
    std::vector<T> values(count);
    EXPECT_OK(cuMemcpyDtoH_v2(values.data(), address, count * sizeof(T)));
    return values;
  }

  Handle context = 0;

private:
  std::vector<std::pair<std::string, int64_t>> initial_totals;
  int64_t expected_violations = 0;
};

std::string read_file(const std::string& path);

} // namespace perch::sim
