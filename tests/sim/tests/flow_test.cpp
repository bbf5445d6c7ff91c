// Threads together: divergence, calls, barriers, warp instructions, atomics, and the totals that they leave.
#include "tests/sim/tests/gpu.h"

namespace perch::sim {
namespace {

using Flow = Gpu;
using Words = std::vector<uint32_t>;

Words tabulate(uint32_t count, const std::function<uint32_t(uint32_t)>& value) {
  Words words(count);
  for (uint32_t i = 0; i < count; ++i)
    words[i] = value(i);
  return words;
}

TEST_F(Flow, EveryThreadOfAThreeDimensionalGridRunsOnce) {
  const std::string ptx = kernel(R"(
    mad.lo.u32 %r0, %ctaid.z, %nctaid.y, %ctaid.y; mad.lo.u32 %r0, %r0, %nctaid.x, %ctaid.x;
    mad.lo.u32 %r0, %r0, %ntid.z, %tid.z; mad.lo.u32 %r0, %r0, %ntid.y, %tid.y; mad.lo.u32 %r0, %r0, %ntid.x, %t;
    mad.wide.u32 %own, %r0, 4, %data; st.global.u32 [%own], %r0;)");
  EXPECT_EQ(run_on(ptx, {{2, 3, 4}, {5, 3, 3}}, Words(1080)), tabulate(1080, [](uint32_t i) { return i; }));
}

TEST_F(Flow, LanesReconvergeWhateverTheLayout) {
  // The join comes first in the text, then the loop's exit, and one arm of its body last.
  const std::string ptx = kernel(R"(
    mov.u32 %r0, 0; mov.u32 %r1, -1; bra HEAD;
    JOIN: activemask.b32 %r2; and.b32 %r2, %r2, %r1; st.global.u32 [%own], %r2; ret;
    LATCH: activemask.b32 %r2; shr.u32 %r2, %r2, %r0; shr.u32 %r3, -1, %r0; setp.ne.u32 %p0, %r2, %r3;
      @%p0 mov.u32 %r1, 0; add.u32 %r0, %r0, 1;
    HEAD: setp.gt.u32 %p0, %r0, %t; @%p0 bra JOIN;
      and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 0; @%p1 bra LATCH;
      add.u32 %r4, %t, 1; bra LATCH;)");
  EXPECT_EQ(run_on(ptx, linear(1, 32), Words(32)), Words(32, 0xffffffff));
  EXPECT_EQ(total("global_store_sectors"), 4);
}

TEST_F(Flow, IndexedBranchesAndTables) {
  const std::string ptx =
      kernel(R"(
    rem.u32 %r0, %t, 3;
    TABLE: .branchtargets A, B, C;
    brx.idx %r0, TABLE;
    A: ld.const.u32 %r1, [primes+8]; bra DONE;
    B: ld.global.nc.u64 %d0, [pointers]; ld.u32 %r1, [%d0]; bra DONE;
    C: ld.const.u32 %r1, [primes+12];
    DONE: st.global.u32 [%own], %r1;)",
             ".const .u32 primes[4] = {2, 3, 5}; .global .u64 pointers[] = {generic(primes)+4};");
  EXPECT_EQ(run_on(ptx, linear(1, 5), Words(5, 9)), (Words{5, 3, 0, 5, 3}));
}

TEST_F(Flow, RecursiveCallsDiverge) {
  const std::string call = "{ .param .b32 in; .param .b32 out; st.param.b32 [in], %r0; call (out), sum, (in);"
                           "ld.param.b32 %r1, [out]; }";
  const std::string sum = ".func (.param .b32 result) sum(.param .b32 n) { .reg .b32 %r<3>; .reg .pred %p;"
                          "ld.param.b32 %r2, [n]; st.param.b32 [result], 0; setp.eq.u32 %p, %r2, 0; @%p ret;"
                          "sub.u32 %r0, %r2, 1;" +
                          call + "add.u32 %r1, %r1, %r2; st.param.b32 [result], %r1; ret; }";
  EXPECT_EQ(
      run_on(kernel("mov.u32 %r0, %t;" + call + "st.global.u32 [%own], %r1;", sum), linear(1, 40), Words(40)),
      tabulate(40, [](uint32_t n) { return n * (n + 1) / 2; }));
}

TEST_F(Flow, ABarrierOrdersSharedMemoryEvenInsideACall) {
  const std::string ptx = kernel(R"(
    mad.lo.u32 %r0, %t, 4, 0; mov.u32 %r1, tile; add.u32 %r2, %r1, %r0; st.shared.u32 [%r2], %t;
    call.uni wait, ();
    sub.u32 %r2, %r1, %r0; ld.shared.u32 %r3, [%r2+396]; st.global.u32 [%own], %r3;)",
                                 ".func wait() { bar.sync 0; ret; }");
  EXPECT_EQ(run_on(ptx, linear(1, 100), Words(100)), tabulate(100, [](uint32_t i) { return 99 - i; }));
}

TEST_F(Flow, BarriersReduce) {
  const std::string ptx =
      kernel("setp.lt.u32 %p0, %t, 41; bar.red.popc.u32 %r0, 0, !%p0; st.global.u32 [%own], %r0;");
  EXPECT_EQ(run_on(ptx, linear(1, 70), Words(70)), Words(70, 29));
}

TEST_F(Flow, WarpInstructions) {
  const auto check = [&](const std::string& code, const std::function<uint32_t(uint32_t)>& expected) {
    EXPECT_EQ(run_on(kernel(code + "; st.global.u32 [%own], %r0;"), linear(1, 32), Words(32)),
              tabulate(32, expected))
        << code;
  };
  check("shfl.sync.down.b32 %r0, %t, 3, 31, -1", [](uint32_t i) { return i < 29 ? i + 3 : i; });
  check("shfl.sync.up.b32 %r0, %t, 1, 0x1800, -1", [](uint32_t i) { return i % 8 ? i - 1 : i; });
  check("mov.u32 %r0, %t; shfl.sync.bfly.b32 %r0, %r0, 5, 31, -1", [](uint32_t i) { return i ^ 5; });
  check("shfl.sync.idx.b32 %r0, %t, 2, 0x101f, -1", [](uint32_t i) { return i / 16 * 16 + 2; });
  check("shfl.sync.down.b32 %r1|%p0, %t, 16, 31, -1; selp.u32 %r0, 1, 0, %p0",
        [](uint32_t i) { return i < 16; });
  check("setp.lt.u32 %p0, %t, 5; vote.sync.ballot.b32 %r0, %p0, -1", [](uint32_t) { return 31; });
  check("setp.lt.u32 %p0, %t, 5; vote.sync.all.pred %p1, %p0, -1; selp.u32 %r0, 1, 2, %p1",
        [](uint32_t) { return 2; });
  check("shr.u32 %r1, %t, 4; match.any.sync.b32 %r0, %r1, -1",
        [](uint32_t i) { return 0xffffU << (i & 16); });
  check("redux.sync.add.u32 %r0, %t, -1", [](uint32_t) { return 496; });
  check("setp.gt.u32 %p0, %t, 3; @%p0 bra OUT; redux.sync.max.u32 %r0, %t, -1; st.global.u32 [%own], %r0; "
        "OUT: ret",
        [](uint32_t i) { return i < 4 ? 3 : 0; });
}

TEST_F(Flow, Atomics) {
  const std::string ptx = kernel(R"(
    atom.global.add.u32 %r0, [%data], %t; red.global.max.s32 [%data+4], %t; atom.add.f32 %r0, [%data+8], 0.5;
    atom.relaxed.gpu.global.inc.u32 %r0, [%data+12], 6; atom.cas.b32 %r0, [%data+16], %t, 77; membar.gl;)");
  EXPECT_EQ(run_on(ptx, linear(2, 64), {0, 0xffffffff, 0, 0, 9}), (Words{4032, 63, 0x42800000, 128 % 7, 77}));
}

TEST_F(Flow, CountsSectors) {
  run_on(
      kernel("mad.wide.u32 %d0, %t, 32, %data; ld.global.u32 %r0, [%d0+256]; ld.global.u32 %r0, [%data+256];"
             "st.global.u32 [%own+4], %r0;"),
      linear(1, 32), Words(320));
  EXPECT_EQ(total("global_load_sectors"), 33);
  EXPECT_EQ(total("global_store_sectors"), 5);
  EXPECT_EQ(total("bytes_to_device"), 1280);
  EXPECT_EQ(total("bytes_to_host"), 1280);
}

TEST_F(Flow, CountsBankConflicts) {
  const auto conflicts = [&](int stride, const std::string& store) {
    const int64_t before = total("shared_bank_conflicts");
    EXPECT_OK(run(kernel(concat("mov.u32 %r1, tile; mad.lo.u32 %r1, %t, ", stride, ", %r1;", store)),
                  linear(1, 32), 0));
    return total("shared_bank_conflicts") - before;
  };
  EXPECT_EQ(conflicts(4, "st.shared.u32 [%r1], 1;"), 0);
  EXPECT_EQ(conflicts(1, "st.shared.u8 [%r1], 1;"), 0);
  EXPECT_EQ(conflicts(128, "st.shared.u32 [%r1], 1;"), 31);
  EXPECT_EQ(conflicts(8, "st.shared.u64 [%r1], 1;"), 0);
  EXPECT_EQ(conflicts(16, "st.shared.u64 [%r1], 1;"), 2);
  EXPECT_EQ(total("shared_accesses"), 5);
}

TEST_F(Flow, WideLoadsBroadcastAndConflictByPhase) {
  // Each lane loads element `index` of the tile. Returns both kinds of conflict.
  const auto conflicts = [&](const std::string& index, int width) {
    const std::pair before(total("shared_bank_conflicts"), total("shared_phase_conflicts"));
    const std::string fill = "mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 16, %r1;"
                             "st.shared.v4.b32 [%r2], {%t, %t, %t, %t}; bar.sync 0;";
    const char* load = width == 8 ? "ld.shared.b64 %d0, [%r2];" : "ld.shared.v2.b64 {%d0, %d1}, [%r2];";
    EXPECT_OK(
        run(kernel(concat(fill, index, "mad.lo.u32 %r2, %r0, ", width, ", %r1;", load)), linear(1, 32), 0));
    return Words{static_cast<uint32_t>(total("shared_bank_conflicts") - before.first),
                 static_cast<uint32_t>(total("shared_phase_conflicts") - before.second)};
  };
  for (const int width : {8, 16}) {
    EXPECT_EQ(conflicts("mov.u32 %r0, %t;", width), (Words{0, 0}));
    EXPECT_EQ(conflicts("mov.u32 %r0, 3;", width), (Words{0, 0}));
    EXPECT_EQ(conflicts("shr.u32 %r0, %t, 2;", width), (Words{0, 0}));
    EXPECT_EQ(conflicts("and.b32 %r0, %t, 15;", width), (Words{0, 0}));
  }
  EXPECT_EQ(conflicts("and.b32 %r0, %t, 3; mul.lo.u32 %r0, %r0, 16;", 8), (Words{2, 6}));
  EXPECT_EQ(conflicts("and.b32 %r0, %t, 15; mul.lo.u32 %r0, %r0, 2;", 16), (Words{0, 4}));
}

TEST_F(Flow, OnlyThreadsThatTouchGlobalMemoryMakeALaunchParallel) {
  const auto store_below = [&](int bound) {
    run_on(kernel(concat("setp.lt.u32 %p0, %t, ", bound, "; @%p0 st.global.u32 [%own], 1;")), linear(1, 64),
           Words(64));
  };
  constexpr int instructions = 64 * 7;
  store_below(1);
  EXPECT_EQ(total("thread_instructions"), instructions);
  EXPECT_EQ(total("parallel_thread_instructions"), 0);
  store_below(2);
  EXPECT_EQ(total("parallel_thread_instructions"), instructions);
  EXPECT_EQ(total("launches"), 2);
  EXPECT_EQ(total("parallel_launches"), 1);
}

} // namespace
} // namespace perch::sim
