// Kernels that nvcc and clang built from kernels/, against the same computation on the host.
#include "tests/sim/tests/gpu.h"
#include "tests/sim/tests/kernels/math_functions.h"
#include "tests/sim/tests/kernels/scalar.h"

#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace perch::sim {
namespace {

using samples::U64;

/// The parameter names a PTX file, which is missing where the build lacked a tool.
class Compiled : public Gpu, public testing::WithParamInterface<std::string> {
protected:
  void SetUp() override {
    Gpu::SetUp();
    const std::string ptx = read_file(concat(KERNEL_DIRECTORY "/", GetParam(), ".ptx"));
    if (ptx.empty())
      GTEST_SKIP() << GetParam() << ".ptx was not built: its compiler or libdevice was not found";
    module = load(ptx);
    ASSERT_NE(module, 0U);
  }

  /// Runs a kernel that maps each three inputs to one output.
  template <typename T>
  std::vector<T> apply(const std::string& name, const std::vector<T>& inputs) {
    const size_t count = inputs.size() / 3;
    const Address out = allocate(count * sizeof(T));
    EXPECT_OK(launch(function(module, name), linear(count / 64, 64), {upload(inputs), out}));
    return download<T>(out, count);
  }

  Handle module = 0;
  std::mt19937_64 random{1}; // NOLINT(bugprone-random-generator-seed): tests repeat.
};

const auto file_name = [](const auto& info) { return info.param; };

using Scalar = Compiled;

TEST_P(Scalar, AgreesWithTheHost) {
  constexpr U64 edges[] = {0,
                           1,
                           2,
                           0x7f,
                           0x80,
                           0xff,
                           0x8000,
                           0x7fffffff,
                           0x80000000,
                           0xffffffff,
                           ~U64{0},
                           U64{1} << 63,
                           ~U64{0} >> 1,
                           U64{0x7ff} << 52,
                           U64{0xff8} << 52,
                           U64{0x3ff} << 52,
                           U64{1} << 32};
  std::vector<U64> inputs(3 * 2048);
  for (U64& input : inputs) {
    const U64 choices[] = {random(), random() >> random() % 64, edges[random() % std::size(edges)],
                           (random() >> 6) + (U64{0xfc} << 54)};
    input = choices[random() % std::size(choices)];
  }
  const auto check = [&](const char* name, U64 (*expected)(U64, U64, U64)) {
    const std::vector<U64> outputs = apply(name, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const U64* in = &inputs[3 * i];
      ASSERT_EQ(outputs[i], expected(in[0], in[1], in[2]))
          << name << std::hex << " of " << in[0] << ", " << in[1] << ", " << in[2];
    }
  };
#define CHECK_SAMPLE(name, function) check(#name, function);
  SCALAR_SAMPLES(CHECK_SAMPLE)
}

INSTANTIATE_TEST_SUITE_P(, Scalar, testing::Values("scalar_nvcc", "scalar_clang", "scalar_clang_O0"),
                         file_name);

class Math : public Compiled {
protected:
  /// Specials, ordinary values, and values of any exponent, which reach the slow paths. Each third one is
  /// small.
  template <typename T>
  std::vector<T> make_inputs() {
    using Limits = std::numeric_limits<T>;
    const T specials[] = {
        0, 0.5, 1, 2, 2.5, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(), Limits::max()};
    std::vector<T> inputs(3 * 512);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const T unit = std::uniform_real_distribution<T>()(random);
      const int exponent = static_cast<int>(random() % (2 * Limits::max_exponent)) - Limits::max_exponent;
      const T choices[] = {unit, unit * 10, unit * 200, std::ldexp(unit, exponent),
                           specials[random() % std::size(specials)]};
      inputs[i] = (random() % 3 == 0 ? -1 : 1) * choices[i % 3 == 2 ? 1 : random() % std::size(choices)];
    }
    return inputs;
  }

  template <typename T>
  void check(const std::string& name, int ulps, T (*reference)(T, T, T)) {
    const std::vector<T> inputs = make_inputs<T>();
    const std::vector<T> outputs = apply("apply_" + name, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const T* in = &inputs[3 * i];
      const T expected = reference(in[0], in[1], in[2]);
      T nearest = expected;
      for (int step = 0; step < ulps; ++step)
        nearest = std::nextafter(nearest, outputs[i]);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(outputs[i]) : nearest == outputs[i])
          << std::hexfloat << name << " of " << in[0] << ", " << in[1] << ", " << in[2] << " is "
          << outputs[i] << ", not " << expected;
    }
  }
};

#define CHECK_FUNCTION(name, result, parameters, call, ulps)                                                 \
  check<T>(#name + suffix, ulps,                                                                             \
           [](T a, [[maybe_unused]] T b, [[maybe_unused]] T c) -> T { MATH_BODY(std::name, call) });

TEST_P(Math, DoublesAreCloseToLibm) {
  using T = double;
  const std::string suffix;
  MATH_FUNCTIONS(CHECK_FUNCTION)
}

TEST_P(Math, FloatsAreCloseToLibm) {
  using T = float;
  const std::string suffix = "f";
  MATH_FUNCTIONS(CHECK_FUNCTION)
}

INSTANTIATE_TEST_SUITE_P(, Math, testing::Values("math_nvcc", "math_clang"), file_name);

using Cooperative = Compiled;

TEST_P(Cooperative, TiledProduct) {
  constexpr size_t n = 37;
  std::vector<float> a(n * n);
  std::vector<float> b(n * n);
  std::vector<float> expected(n * n);
  for (size_t i = 0; i < n * n; ++i) {
    a[i] = static_cast<float>(random() % 9);
    b[i] = static_cast<float>(random() % 9);
  }
  for (size_t i = 0; i < n * n; ++i)
    for (size_t k = 0; k < n; ++k)
      expected[i] += a[i / n * n + k] * b[k * n + i % n];
  const Address c = allocate(n * n * sizeof(float));
  EXPECT_OK(launch(function(module, "multiply"), {{3, 3, 1}, {16, 16, 1}}, {upload(a), upload(b), c, n}));
  EXPECT_EQ(download<float>(c, n * n), expected);
  EXPECT_GT(total("shared_accesses"), 0);
  EXPECT_EQ(total("shared_bank_conflicts"), 0);
}

TEST_P(Cooperative, ShuffleReduction) {
  const Address sum = upload(std::vector{0.0});
  const Address values = upload(std::vector(4 * 1001, 1.5F));
  EXPECT_OK(
      launch(function(module, "sum"), {{3, 1, 1}, {128, 1, 1}, 4 * sizeof(double)}, {values, sum, 1001}));
  EXPECT_EQ(download<double>(sum, 1)[0], 6006);
}

TEST_P(Cooperative, Histogram) {
  std::vector<uint32_t> values(240);
  std::vector<uint32_t> expected(4);
  for (uint32_t& value : values) {
    value = random();
    expected[value % 4] += std::array{2, 10, 100, 1000}[value % 4];
  }
  const Address bins = upload(std::vector<uint32_t>(4));
  EXPECT_OK(launch(function(module, "histogram"), linear(3, 80), {upload(values), bins}));
  EXPECT_EQ(download(bins, 4), expected);
}

TEST_P(Cooperative, AMissingBarrierIsARace) {
  EXPECT_OK(launch(function(module, "reverse_without_barrier"), linear(1, 32),
                   {upload(std::vector<uint32_t>(32))}));
  expect_violation(Status::launch_failed, "race: read of 4 bytes at offset 124 of shared", cuCtxSynchronize);
}

INSTANTIATE_TEST_SUITE_P(, Cooperative, testing::Values("cooperative_nvcc"), file_name);

} // namespace
} // namespace perch::sim
