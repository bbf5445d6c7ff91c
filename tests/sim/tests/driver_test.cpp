// The driver API: contexts, memory, and when work happens.
#include "tests/sim/tests/gpu.h"

#include <cfenv>
#include <thread>

namespace perch::sim {
namespace {

using Words = std::vector<uint32_t>;

constexpr uint32_t poison_word = 0xa5a5a5a5;

using Api = Gpu;

TEST_F(Api, EachThreadHasItsOwnContextStack) {
  std::thread([&] {
    Handle current = 1;
    EXPECT_OK(cuCtxGetCurrent(&current));
    EXPECT_EQ(current, 0U);
    expect_violation(Status::invalid_context, "no current context", cuCtxSynchronize);
    EXPECT_OK(cuCtxSetCurrent(context));
    EXPECT_OK(cuCtxSynchronize());
    EXPECT_OK(cuCtxPopCurrent_v2(&current));
    EXPECT_EQ(current, context);
    expect_violation(Status::invalid_context, "no current context",
                     [] { return cuCtxPopCurrent_v2(nullptr); });
  }).join();
  EXPECT_OK(cuCtxSynchronize());
}

TEST_F(Api, ThreadsShareTheDevice) {
  const Handle target = increment();
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads)
    thread = std::jthread([&] {
      EXPECT_OK(cuCtxPushCurrent_v2(context));
      const Address data = upload(Words(64));
      const Handle own = stream();
      for (int i = 0; i < 50; ++i)
        EXPECT_OK(launch(target, linear(1, 64), {data}, own));
      EXPECT_OK(cuStreamSynchronize(own));
      EXPECT_EQ(download(data, 64), Words(64, 50));
    });
}

TEST_F(Api, MisusedMemory) {
  Address data = 0;
  EXPECT_EQ(cuMemAlloc_v2(&data, size_t{2} << 30), Status::out_of_memory);
  expect_violation(Status::invalid_value, "the size is 0", [&] { return cuMemAlloc_v2(&data, 0); });
  data = allocate(8);
  Words host(4);
  expect_violation(Status::invalid_value, "out of bounds: 8 bytes at offset 4",
                   [&] { return cuMemcpyHtoD_v2(data + 4, host.data(), 8); });
  expect_violation(Status::invalid_value, "of a pinned allocation",
                   [&] { return cuMemcpyDtoH_v2(pinned_word(0), data, 8); });
  expect_violation(Status::invalid_value, "overlap", [&] { return cuMemcpyDtoD_v2(data, data + 2, 4); });
  EXPECT_OK(cuMemFree_v2(data));
  expect_violation(Status::invalid_value, "not a live allocation", [&] { return cuMemFree_v2(data); });
  expect_violation(Status::illegal_address, "not allocated",
                   [&] { return run(kernel("st.u32 [%data], 1;"), {}, data); });
}

TEST_F(Api, UnwrittenBytesReachTheHostAsPoison) {
  const Address first = allocate(8);
  const Address second = upload(Words(2));
  EXPECT_OK(cuMemsetD16_v2(first, 0x1234, 3));
  EXPECT_OK(cuMemcpyDtoD_v2(second, first, 8));
  EXPECT_EQ(download(second, 2), (Words{0x12341234, 0xa5a51234}));
}

TEST_F(Api, PointerAttributes) {
  constexpr int memory_type = 2;
  unsigned type = 0;
  EXPECT_OK(cuPointerGetAttribute(&type, memory_type, allocate(8) + 7));
  EXPECT_EQ(type, 2U);
  EXPECT_OK(cuPointerGetAttribute(&type, memory_type, reinterpret_cast<Address>(pinned_word(0))));
  EXPECT_EQ(type, 1U);
  EXPECT_EQ(cuPointerGetAttribute(&type, memory_type, reinterpret_cast<Address>(&type)),
            Status::invalid_value);
}

TEST_F(Api, ManagedMemoryServesHostAndKernels) {
  Address data = 0;
  ASSERT_OK(cuMemAllocManaged(&data, 8, 1));
  auto* words = reinterpret_cast<uint32_t*>(data);
  words[1] = 4;
  EXPECT_OK(launch(increment(), {}, {data + 4}));
  EXPECT_EQ(words[1], 4U);
  EXPECT_EQ(download(data, 2), (Words{poison_word, 5}));
  EXPECT_EQ(words[1], 5U);
  unsigned is_managed = 0;
  EXPECT_OK(cuPointerGetAttribute(&is_managed, 8, data + 7));
  EXPECT_EQ(is_managed, 1U);
  EXPECT_EQ(total("device_allocations"), 1);
  EXPECT_OK(launch(increment(), linear(1, 3), {data}));
  expect_violation(Status::illegal_address, "out-of-bounds", cuCtxSynchronize);
}

TEST_F(Api, PitchedCopiesLeaveTheGapsAlone) {
  const Address data = upload(Words{1, 2, 3, 4, 5, 6});
  Words host(4);
  Copy2D copy{
      {.x = 4, .type = 2, .device = data, .pitch = 12}, {.type = 1, .host = host.data(), .pitch = 8}, 4, 2};
  EXPECT_OK(cuMemcpy2DAsync_v2(&copy, 0));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(host, (Words{2, 0, 5, 0}));
  copy.height = 3;
  expect_violation(Status::invalid_value, "out of bounds", [&] { return cuMemcpy2D_v2(&copy); });
  copy.width = 12;
  expect_violation(Status::invalid_value, "a pitch of", [&] { return cuMemcpy2D_v2(&copy); });
}

TEST_F(Api, WorkWaitsForItsOwnStreamToBeSynchronised) {
  const Handle own = stream();
  const Address data = upload(Words{1});
  uint32_t* result = pinned_word(0);
  EXPECT_OK(launch(increment(), {}, {data}, own));
  EXPECT_OK(cuMemcpyDtoHAsync_v2(result, data, 4, own));
  EXPECT_OK(cuStreamSynchronize(stream()));
  EXPECT_OK(cuStreamSynchronize(0));
  EXPECT_EQ(total("launches"), 0);
  EXPECT_EQ(cuStreamQuery(own), Status::not_ready);
  EXPECT_EQ(*result, 0U);
  EXPECT_OK(cuStreamQuery(own));
  EXPECT_EQ(*result, 2U);
}

TEST_F(Api, BlockingStreamsAreOrderedWithTheDefaultStream) {
  const Address data = allocate(4);
  EXPECT_OK(cuMemsetD32_v2(data, 5, 1));
  EXPECT_OK(launch(increment(), {}, {data}, stream(0)));
  EXPECT_EQ(download(data, 1), Words{6});
}

TEST_F(Api, EventsOrderStreamsAndTimeThem) {
  const Handle first = stream();
  const Handle second = stream();
  const Handle start = event();
  const Handle end = event();
  const Address data = upload(Words{1});
  uint32_t* result = pinned_word(0);
  EXPECT_OK(cuEventRecord(start, first));
  EXPECT_OK(launch(increment(), {}, {data}, first));
  EXPECT_OK(cuEventRecord(end, first));
  EXPECT_OK(cuMemsetD8Async(allocate(4), 0, 4, first));
  float milliseconds = 0;
  EXPECT_EQ(cuEventElapsedTime_v2(&milliseconds, start, end), Status::not_ready);
  EXPECT_OK(cuStreamWaitEvent(second, end, 0));
  EXPECT_OK(cuMemcpyDtoHAsync_v2(result, data, 4, second));
  EXPECT_OK(cuStreamSynchronize(second));
  EXPECT_EQ(*result, 2U);
  EXPECT_OK(cuEventElapsedTime_v2(&milliseconds, start, end));
  EXPECT_GT(milliseconds, 0);
}

TEST_F(Api, ReusingAStagingBufferEarlyIsAViolation) {
  const Handle own = stream();
  const Address data = upload(Words{1, 2});
  uint32_t* staging = pinned_word(7);
  EXPECT_OK(cuMemcpyDtoHAsync_v2(staging, data, 4, own));
  EXPECT_OK(cuMemcpyHtoDAsync_v2(data + 4, staging, 4, own));
  EXPECT_OK(cuStreamSynchronize(own));
  EXPECT_EQ(download(data, 2), (Words{1, 1}));

  EXPECT_OK(cuMemcpyHtoDAsync_v2(data, staging, 4, own));
  *staging = 8;
  expect_violation(Status::launch_failed, "changed the source of a pending copy",
                   [&] { return cuStreamSynchronize(own); });
}

TEST_F(Api, AKernelFaultIsStickyAndSpoilsPendingCopies) {
  const Address data = upload(Words{1});
  uint32_t* result = pinned_word(0);
  EXPECT_OK(launch(increment(), linear(1, 2), {data}));
  EXPECT_OK(cuMemcpyDtoHAsync_v2(result, data, 4, 0));
  expect_violation(Status::illegal_address, "out-of-bounds", cuCtxSynchronize);
  EXPECT_EQ(*result, poison_word);
  Address another = 0;
  EXPECT_EQ(cuMemAlloc_v2(&another, 4), Status::illegal_address);
  EXPECT_EQ(cuMemFree_v2(data), Status::illegal_address);
  EXPECT_EQ(perch_sim_total("live_allocations"), 0);
}

TEST_F(Api, StaleHandles) {
  const Handle module = load(kernel(""));
  const Handle target = function(module);
  const Handle own = stream();
  EXPECT_OK(cuStreamDestroy_v2(own));
  expect_violation(Status::invalid_handle, "not a live stream", [&] { return launch(target, {}, {0}, own); });
  EXPECT_OK(cuModuleUnload(module));
  expect_violation(Status::invalid_handle, "not a live function", [&] { return launch(target, {}, {0}); });
}

TEST_F(Api, RefusesWhatIsTooNewAndExplainsInTheLog) {
  Handle module = 0;
  EXPECT_EQ(cuModuleLoadData(&module, "\177ELF\2\1\1"), Status::no_binary_for_gpu);
  EXPECT_EQ(cuModuleLoadData(&module, ".version 9.1 .target sm_70"), Status::unsupported_ptx_version);
  char log[13];
  const int options[] = {5, 6};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  EXPECT_EQ(cuModuleLoadDataEx(&module, ".version 7.8 .target sm_90", 2, options, values),
            Status::invalid_ptx);
  EXPECT_STREQ(log, "target sm_90");
  EXPECT_EQ(values[1], reinterpret_cast<void*>(12));
}

TEST_F(Api, ModuleGlobalsAndPackedParameters) {
  const Handle module = load(kernel("st.global.u64 [seen], %data;", ".visible .global .u64 seen;"));
  Address seen = 0;
  size_t size = 0;
  EXPECT_EQ(cuModuleGetGlobal_v2(&seen, &size, module, "unseen"), Status::not_found);
  EXPECT_OK(cuModuleGetGlobal_v2(&seen, &size, module, "seen"));
  uint64_t parameter = 42;
  void* extra[] = {reinterpret_cast<void*>(1), &parameter, reinterpret_cast<void*>(2), &size, nullptr};
  EXPECT_OK(cuLaunchKernel(function(module), 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
  parameter = 0;
  EXPECT_EQ(download(seen, 2), (Words{42, 0}));
}

TEST_F(Api, KernelsIgnoreAndPreserveTheHostsRoundingMode) {
  std::fesetround(FE_UPWARD);
  const Words sum = run_on(kernel("add.rn.f32 %r0, 1.0, 0f33800000; st.u32 [%data], %r0;"), {}, {0});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(sum, Words{0x3f800000});
}

} // namespace
} // namespace perch::sim
