// The runtime's arithmetic, with no device.
#include "client/cuda/module.h"
#include "client/runtime/copy.h"
#include "client/runtime/guard.h"
#include "client/runtime/shape.h"
#include "tests/client/checks.h"

#include <cstring>
#include <random>

namespace perch {
namespace {

constexpr ShapeLimits limits{{0x7fffffff, 65535, 65535}, {1024, 1024, 64}, 1024};

std::pair<Triple, Triple> shape(Triple preferred, std::array<std::int64_t, 3> extents) {
  const Shape chosen = choose_shape(preferred, extents.data(), limits);
  return {chosen.grid, chosen.block};
}

TEST(Shape, FollowsTheExtentsWithinTheLimits) {
  using Pair = std::pair<Triple, Triple>;
  EXPECT_EQ(shape({32, 8, 1}, {1000, 1000, 1}), Pair({32, 125, 1}, {32, 8, 1}));
  EXPECT_EQ(shape({32, 8, 1}, {1000, 1, 1}), Pair({4, 1, 1}, {256, 1, 1}));
  EXPECT_EQ(shape({32, 4, 2}, {3, 2, 1000}), Pair({1, 1, 32}, {4, 2, 32}));
  EXPECT_EQ(shape({32, 4, 2}, {1, 1, 1000}), Pair({1, 1, 16}, {1, 1, 64}));
  EXPECT_EQ(shape({1, 1, 1}, {1, 1, 1}), Pair({1, 1, 1}, {1, 1, 1}));
  EXPECT_EQ(shape({32, 4, 2}, {INT64_MAX, INT64_MAX, INT64_MAX}), Pair(limits.grid, {32, 4, 2}));
  EXPECT_EQ(shape({64, 64, 1}, {64, 64, 1}), Pair({1, 4, 1}, {64, 16, 1}));
}

TEST(Cubin, SuitsItsOwnMajorVersion) {
  EXPECT_TRUE(cuda::cubin_suits("sm_80", 8, 6));
  EXPECT_TRUE(cuda::cubin_suits("sm_120", 12, 0));
  EXPECT_FALSE(cuda::cubin_suits("sm_86", 8, 0));
  EXPECT_FALSE(cuda::cubin_suits("sm_80", 9, 0));
  EXPECT_FALSE(cuda::cubin_suits("sm_100a", 10, 3));
}

std::optional<Fallback> check_one(std::uintptr_t host, abi::Dimension dimension) {
  const abi::Array array{reinterpret_cast<void*>(host), &dimension};
  return check_arrays({.arrays = {{.element_size = 8}}}, &array);
}

TEST(Guard, CatchesAddressesThatWrap) {
  constexpr abi::Span huge{0, std::int64_t{1} << 61};
  EXPECT_EQ(check_one(4096, {8, {0, 9}, {}, {0, 9}}), std::nullopt);
  EXPECT_EQ(check_one(4096, {16, huge, {}, huge}), Fallback::size_overflow);
  EXPECT_EQ(check_one(4096, {-8, {0, 514}, {}, {}}), Fallback::size_overflow);
  EXPECT_EQ(check_one(UINTPTR_MAX - 15, {8, {0, 3}, {}, {}}), Fallback::size_overflow);
  EXPECT_EQ(check_one(4096, {INT64_MIN, {0, 3}, {}, {}}), Fallback::size_overflow);
  EXPECT_EQ(check_one(4096, {8, {0, 9}, {}, {1, 9}}), Fallback::assumption);
}

TEST(Guard, OnlyAScalarsCopiesMayShareAnAddress) {
  EXPECT_EQ(check_one(4096, {0, {0, 100}, {0, 1}, {99, 1}}), std::nullopt);
  EXPECT_EQ(check_one(4096, {0, {0, 100}, {}, {0, 2}}), Fallback::overlap);
  EXPECT_EQ(check_one(4096, {4, {0, 100}, {}, {0, 1}}), Fallback::overlap);

  abi::Dimension callers{0, {0, 2}, {0, 1}, {1, 1}};
  const abi::Array view{reinterpret_cast<void*>(4096), &callers};
  EXPECT_EQ(check_arrays({.arrays = {{.element_size = 8, .strides = 1}}}, &view), Fallback::overlap);
}

TEST(Layout, RefusesAHugeBoxAndSplitsOnlyASparseOne) {
  const ArrayInfo info{.rank = 2, .element_size = 8, .alignment = 8};
  abi::Dimension huge[] = {{0, {0, INT64_MAX}}, {8, {0, INT64_MAX}}};
  EXPECT_FALSE(lay_out(info, huge));
  abi::Dimension wide[] = {{800'000, {0, 50}, {0, 50}, {0, 50}}, {8, {0, 100'000}, {1, 99'998}, {7, 1}}};
  ASSERT_TRUE(lay_out(info, wide));
  EXPECT_EQ(plan_transfer({info, 0, wide}, sent_box).pieces, 1U);
  EXPECT_EQ(plan_transfer({info, 0, wide}, written_box).staged_bytes(), 50U * 8);
}

/// A random array in random memory, with a box inside it, and a vector that plays the device.
struct RandomBox {
  explicit RandomBox(unsigned seed) : random(seed) {
    info = {.rank = static_cast<std::uint32_t>(between(1, 3)),
            .element_size = static_cast<std::uint32_t>(between(1, 12)),
            .alignment = 1U << between(0, 4)};
    dimensions.resize(info.rank);
    std::vector<abi::Dimension*> order(info.rank);
    std::ranges::transform(dimensions, order.rbegin(), [](abi::Dimension& each) { return &each; });
    if (between(0, 3) == 0)
      std::ranges::shuffle(order, random);
    const abi::Dimension* const longest = between(0, 4) == 0 ? order[between(0, info.rank - 1)] : nullptr;
    std::int64_t bytes = info.element_size;
    std::int64_t origin = 0;
    for (abi::Dimension* each : order) {
      each->held = {between(-9, 9), each == longest ? 9000 : between(1, 5)};
      const std::int64_t count = between(0, 1) ? std::min<std::int64_t>(each->held.count, between(1, 5))
                                               : std::min<std::int64_t>(each->held.count, 700);
      each->sent = {each->held.first + between(0, each->held.count - count), count};
      const std::int64_t pitch = bytes + (between(0, 2) == 0 ? between(1, 20) : 0);
      each->host_stride = between(0, 4) == 0 ? -pitch : pitch;
      origin -= each->host_stride * (each->held.first + (each->host_stride < 0 ? each->held.count - 1 : 0));
      bytes = pitch * each->held.count;
    }
    memory = noise(bytes);
    host = reinterpret_cast<std::uintptr_t>(memory.data()) + origin;
    layout = lay_out(info, dimensions).value();
    transfer = plan_transfer({info, host, dimensions}, sent_box);
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  }

  std::vector<std::byte> noise(std::size_t size) {
    std::vector<std::byte> bytes(size + 8);
    for (std::size_t i = 0; i < size; i += 8) {
      const std::uint64_t bits = random();
      std::memcpy(&bytes[i], &bits, 8);
    }
    return bytes;
  }

  /// Calls `visit(offset in memory, element on the device)` by the formulas of abi.h.
  void for_each(const auto& visit, std::size_t d = 0, std::int64_t bytes = 0,
                std::int64_t element = 0) const {
    if (d == dimensions.size())
      return visit(host + bytes - reinterpret_cast<std::uintptr_t>(memory.data()), element - layout.origin);
    const abi::Dimension& each = dimensions[d];
    for (std::int64_t s = each.sent.first; s < each.sent.first + each.sent.count; ++s)
      for_each(visit, d + 1, bytes + s * each.host_stride, element + s * each.device_stride);
  }

  std::vector<std::byte> receive(const std::vector<std::byte>& device, std::size_t size) const {
    std::vector<std::byte> staged(transfer.staged_elements() * size);
    for (std::uint64_t i = 0; i < transfer.pieces; ++i)
      std::memcpy(&staged[i * transfer.piece * size], &device[transfer.piece_start(i) * size],
                  transfer.piece * size);
    return staged;
  }

  std::mt19937_64 random;
  ArrayInfo info;
  std::vector<abi::Dimension> dimensions;
  std::vector<std::byte> memory;
  std::uintptr_t host = 0;
  DeviceLayout layout;
  Transfer transfer;
};

/// Whole, or in chunks, each of which is gathered in shares.
void expect_gathers(RandomBox& box, bool may_fault) {
  const std::size_t size = box.info.element_size;
  const std::uint64_t most = std::max<std::uint64_t>(box.transfer.staged_bytes() / box.between(1, 9), size);
  std::vector<std::byte> device(box.layout.elements * size);
  for_each_chunk(box.transfer, most, [&](const Transfer& chunk) {
    EXPECT_LE(chunk.staged_bytes(), most);
    std::vector<std::byte> staged(chunk.staged_bytes());
    EXPECT_TRUE(!may_fault || try_gather(Rows(chunk), staged.data()));
    for (Share share{0, box.between(1, 7)}; !may_fault && share.index < share.count; ++share.index)
      gather(Rows(chunk), staged.data(), share);
    for (std::uint64_t i = 0; i < chunk.pieces; ++i)
      std::memcpy(&device[chunk.piece_start(i) * size], &staged[i * chunk.piece * size], chunk.piece * size);
    return true;
  });
  box.for_each([&](std::size_t offset, std::size_t element) {
    ASSERT_EQ(std::memcmp(&box.memory[offset], &device[element * size], size), 0);
  });
}

void expect_scatters(RandomBox& box, bool masked) {
  const std::size_t size = box.info.element_size;
  const std::vector<std::byte> device = box.noise(box.layout.elements * size);
  std::vector<std::byte> mask = box.noise(box.layout.elements);
  for (std::byte& mark : mask)
    mark &= std::byte{0x81};
  std::vector<std::byte> expected = box.memory;
  box.for_each([&](std::size_t offset, std::size_t element) {
    if (!masked || mask[element] != std::byte{0})
      std::memcpy(&expected[offset], &device[element * size], size);
  });
  const std::vector<std::byte> values = box.receive(device, size);
  const std::vector<std::byte> marks = box.receive(mask, 1);
  for (Share share{0, box.between(1, 7)}; share.index < share.count; ++share.index)
    if (masked)
      scatter_marked(Rows(box.transfer), values.data(), marks.data(), share);
    else
      scatter(Rows(box.transfer), values.data(), share);
  EXPECT_EQ(std::memcmp(box.memory.data(), expected.data(), expected.size()), 0);
}

TEST(Layout, RandomBoxesCrossExactly) {
  int split = 0;
  for (unsigned seed = 0; seed < 600 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomBox box(seed);
    const ArrayInfo& info = box.info;
    EXPECT_EQ((box.layout.lead - box.layout.origin * info.element_size) % info.alignment, 0U);
    for (std::size_t d = 0; d + 1 < info.rank; ++d)
      EXPECT_EQ(box.dimensions[d].device_stride * info.element_size % info.alignment, 0);
    for (const bool variant : {false, true}) {
      expect_gathers(box, variant);
      expect_scatters(box, variant);
    }
    split += box.transfer.pieces > 1 ? 1 : 0;
  }
  EXPECT_GT(split, 5);
}

} // namespace
} // namespace perch
