// Corner cases of single instructions, with the results that the PTX manual gives them.
#include "tests/sim/tests/gpu.h"

namespace perch::sim {
namespace {

/// `code` leaves its result in %p0, %h0, %r0 or %d0. The last of them that it names counts.
struct Case {
  std::string code;
  uint64_t expected;
};

class Instructions : public Gpu {
protected:
  void check(const std::vector<Case>& cases) {
    const std::pair<std::string, std::string> results[] = {{"%p0", "selp.u64 %d0, 1, 0, %p0;"},
                                                           {"%h0", "cvt.u64.u16 %d0, %h0;"},
                                                           {"%r0", "cvt.u64.u32 %d0, %r0;"},
                                                           {"%d0", ""}};
    for (const auto& [code, expected] : cases) {
      std::string widen;
      for (const auto& [name, conversion] : results)
        if (code.find(name) != std::string::npos)
          widen = conversion;
      // A full warp and a lone thread take different loops.
      const Address out = allocate(33 * sizeof(uint64_t));
      ASSERT_OK(
          run(kernel(code + ";" + widen + "mad.wide.u32 %own, %t, 8, %data; st.global.u64 [%own], %d0;"),
              linear(1, 33), out))
          << code;
      const auto values = download<uint64_t>(out, 33);
      EXPECT_EQ(values, std::vector(33, expected)) << code << " gives " << std::hex << values[0];
    }
  }
};

TEST_F(Instructions, IntegerArithmetic) {
  check({
      {"add.s16 %h0, 0x7fff, 1", 0x8000},
      {"add.sat.s32 %r0, 0x7fffffff, 5", 0x7fffffff},
      {"sub.sat.s32 %r0, -2147483647, 5", 0x80000000},
      {"mul.hi.s32 %r0, -2, 3", 0xffffffff},
      {"mul.hi.u32 %r0, -2, 3", 2},
      {"mul.hi.u64 %d0, -1, -1", 0xfffffffffffffffe},
      {"mul.hi.s64 %d0, 0x8000000000000000, 4", 0xfffffffffffffffe},
      {"mul.wide.s16 %r0, -2, 3", 0xfffffffa},
      {"mad.wide.u32 %d0, -1, 2, 2", 0x200000000},
      {"mul24.lo.s32 %r0, 0x01ffffff, 2", 0xfffffffe},
      {"mul24.hi.u32 %r0, 0x800000, 0x800000", 0x40000000},
      {"div.s32 %r0, -7, 2", 0xfffffffd},
      {"rem.s32 %r0, -7, 2", 0xffffffff},
      {"div.s64 %d0, 0x8000000000000000, -1", 0x8000000000000000},
      {"div.u32 %r0, 1, 0", 0xffffffff},
      {"min.u16 %h0, -1, 3", 3},
      {"max.s16 %h0, -1, 3", 3},
      {"abs.s32 %r0, -5", 5},
      {"sad.s32 %r0, -3, 4, 10", 17},
      {"dp4a.s32.u32 %r0, 0xff020304, 0xff010101, 1", 0xffffff0b},
      {"dp2a.hi.u32.u32 %r0, 0x01000002, 0x0305ffff, 0", 0x30a},
      {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 0, 0", 1},
      {"add.cc.s64 %d1, -1, 1; addc.cc.s64 %d1, -1, 0; addc.s64 %d0, 4, 0", 5},
      {"sub.cc.u32 %r1, 0, 1; subc.cc.u32 %r1, 0, 0; subc.u32 %r0, 5, 1", 3},
      {"sub.cc.u32 %r1, 1, 1; subc.u32 %r0, 5, 1", 4},
      {"sub.cc.u32 %r1, 2, 1; addc.u32 %r0, 0, 0", 1},
      {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0", 0xffffffff},
  });
}

TEST_F(Instructions, Bits) {
  check({
      {"shl.b32 %r0, 1, 32", 0},
      {"shl.b64 %d0, 1, 64", 0},
      {"shr.s16 %h0, 0x8000, 100", 0xffff},
      {"not.b32 %r1, 0; shr.u32 %r0, %r1, 28", 15},
      {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
      {"shf.r.clamp.b32 %r0, 1, 2, 33", 2},
      {"prmt.b32 %r0, 0x44832211, 0x88776655, 0xa740U", 0xff885511},
      {"prmt.b32.b4e %r0, 0x03020100, 0x07060504, 1", 0x06070001},
      {"bfe.s32 %r0, 0xf00, 8, 4", 0xffffffff},
      {"bfe.s32 %r0, 0x80000000, 40, 4", 0xffffffff},
      {"bfe.u32 %r0, -1, 28, 8", 15},
      {"bfe.u64 %d0, -1, 0, 64", 0xffffffffffffffff},
      {"bfi.b32 %r0, 0xff, 0x10001, 4, 4", 0x100f1},
      {"bfind.s32 %r0, -2", 0},
      {"bfind.u32 %r0, 0", 0xffffffff},
      {"bfind.shiftamt.u64 %r0, 1", 63},
      {"popc.b32 %r0, -1", 32},
      {"clz.b32 %r0, 0", 32},
      {"brev.b32 %r0, 3", 0xc0000000},
      {"cnot.b32 %r0, 0", 1},
      {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a},
      {"bmsk.clamp.b32 %r0, 4, 8", 0xff0},
      {"szext.wrap.s32 %r0, 0x1f, 4", 0xffffffff},
      {"mov.b32 %r1, {1, -2}; mov.b64 %d0, {%r1, 7}", 0x7fffe0001},
      {"mov.b64 {_, %r0}, 0x500000003", 5},
  });
}

TEST_F(Instructions, RoundingFlushingAndSaturation) {
  check({
      {"add.rn.f32 %r0, 1.0, 0f33800000", 0x3f800000},
      {"add.rp.f32 %r0, 1.0, 0f33800000", 0x3f800001},
      {"sub.rm.f32 %r0, 1.0, 1.0", 0x80000000},
      {"div.rn.f32 %r0, 1.0, 3.0", 0x3eaaaaab},
      {"div.rz.f32 %r0, 1.0, 3.0", 0x3eaaaaaa},
      {"rcp.rp.f64 %d0, 3.0", 0x3fd5555555555556},
      {"sqrt.rn.f64 %d0, 2.0", 0x3ff6a09e667f3bcd},
      {"sqrt.rm.f64 %d0, 2.0", 0x3ff6a09e667f3bcc},
      {"fma.rn.f32 %r0, 0f3f800001, 0f3f800001, 0fbf800002", 0x28800000},
      {"fma.rp.f64 %d0, 1.0, 1.0, 1.0e-300", 0x3ff0000000000001},
      {"mul.rz.f32 %r0, 0f7f000000, 4.0", 0x7f7fffff},
      {"mul.f32 %r0, 0f80800000, 0.5", 0x80400000},
      {"mul.ftz.f32 %r0, 0f80800000, 0.5", 0x80000000},
      {"mul.ftz.f32 %r0, 0f00400000, 8.0", 0},
      {"add.sat.f32 %r0, 0.75, 0.75", 0x3f800000},
      {"add.sat.f32 %r0, 0f7fc00000, 0.75", 0},
      {"add.f32 %r0, 0fffc00001, 1.0", 0x7fffffff},
      {"min.f32 %r0, 0.0, -0.0", 0x80000000},
      {"max.f64 %d0, 0d7ff8000000000000, 1.0", 0x3ff0000000000000},
      {"max.NaN.f32 %r0, 0f7fc00000, 1.0", 0x7fffffff},
      {"copysign.f32 %r0, -1.0, 2.0", 0xc0000000},
      {"add.rn.f16 %h0, 0x3c00, 0x3c00", 0x4000},
      {"mul.f16x2 %r0, 0x7bff0001, 0x40004000", 0x7c000002},
      {"fma.rn.bf16 %h0, 0x4000, 0x4000, 0x3f80", 0x40a0},
  });
}

TEST_F(Instructions, ApproximationsAreCloseButNotCorrectlyRounded) {
  check({
      {"rcp.approx.f32 %r0, 3.0", 0x3eaaaaaa},
      {"rcp.approx.f32 %r0, 0f3fffffff", 0x3f000001},
      {"div.full.f32 %r0, 1.0, 3.0", 0x3eaaaaaa},
      {"div.approx.f32 %r0, 0f7f000000, 0f7f000000", 0},
      {"sqrt.approx.f32 %r0, 4.0", 0x40000000},
      {"rsqrt.approx.ftz.f32 %r0, 0f00000001", 0x7f800000},
      {"ex2.approx.f32 %r0, -1.0", 0x3f000000},
      {"lg2.approx.f32 %r0, 8.0", 0x40400000},
      {"tanh.approx.f32 %r0, 0f7f800000", 0x3f800000},
      {"cos.approx.f32 %r0, 0.0", 0x3f800000},
      {"rcp.approx.ftz.f64 %d0, 3.0", 0x3fd5555500000000},
  });
}

TEST_F(Instructions, Conversions) {
  check({
      {"cvt.s32.s8 %r0, 0x180", 0xffffff80},
      {"cvt.u64.s16 %d0, -1", 0xffffffffffffffff},
      {"cvt.sat.u8.s32 %r0, -4", 0},
      {"cvt.sat.s16.u32 %h0, -1", 0x7fff},
      {"cvt.rni.s32.f32 %r0, 2.5", 2},
      {"cvt.rmi.s32.f64 %r0, -2.5", 0xfffffffd},
      {"cvt.rzi.s32.f32 %r0, 1.0e20", 0x7fffffff},
      {"cvt.rzi.u64.f64 %d0, -3.0", 0},
      {"cvt.rzi.u64.f64 %d0, 0d43efffffffffffff", 0xfffffffffffff800},
      {"cvt.rzi.s32.f32 %r0, 0f7fc00000", 0},
      {"cvt.rzi.s32.f64 %r0, 0d7ff8000000000000", 0x80000000},
      {"cvt.rpi.s32.f32 %r0, 0f00000001", 1},
      {"cvt.rpi.ftz.s32.f32 %r0, 0f00000001", 0},
      {"cvt.rpi.f32.f32 %r0, -0.5", 0x80000000},
      {"cvt.sat.f32.f32 %r0, 7.0", 0x3f800000},
      {"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f000001},
      {"cvt.rz.f32.s32 %r0, 0x7fffffff", 0x4effffff},
      {"cvt.rm.f64.u64 %d0, 0", 0},
      {"cvt.rp.f32.f64 %r0, 1.0e-300", 1},
      {"cvt.rn.f16.f32 %h0, 65520.0", 0x7c00},
      {"cvt.rz.f16.f32 %h0, 1.0e9", 0x7bff},
      {"cvt.rn.f16.f64 %h0, 0d3ff0020000000001", 0x3c01},
      {"cvt.f32.f16 %r0, 0x8001", 0xb3800000},
      {"cvt.rn.bf16x2.f32 %r0, 1.0, -2.0", 0x3f80c000},
  });
}

TEST_F(Instructions, Comparisons) {
  check({
      {"setp.lt.s16 %p0, -1, 1", 1},
      {"setp.lo.u32 %p0, -1, 1", 0},
      {"setp.ge.u64 %p0, -1, 1", 1},
      {"setp.eq.b32 %p0, -1, 0xffffffff", 1},
      {"setp.ne.f32 %p0, 0f7fc00000, 1.0", 0},
      {"setp.neu.f32 %p0, 0f7fc00000, 1.0", 1},
      {"setp.nan.f64 %p0, 1.0, 0d7ff8000000000000", 1},
      {"setp.eq.ftz.f32 %p0, 0f00000001, -0.0", 1},
      {"mov.pred %p1, 0; setp.gt.and.s32 %p2|%p0, 1, 2, !%p1", 1},
      {"mov.pred %p1, -1; setp.lt.xor.s32 %p0, 1, 2, %p1", 0},
      {"setp.lt.f16x2 %p1|%p0, 0x00004000, 0x3c003c00", 1},
      {"set.lt.u32.s32 %r0, 1, 2", 0xffffffff},
      {"set.gtu.f32.f64 %r0, 2.0, 1.0", 0x3f800000},
      {"slct.u32.f32 %r0, 4, 5, -0.0", 4},
      {"testp.subnormal.f32 %p0, 0f00000001", 1},
      {"testp.finite.f64 %p0, 0d7ff0000000000000", 0},
  });
}

TEST_F(Instructions, LocalMemoryAndGenericAddresses) {
  const std::string depot = ".local .align 16 .b8 depot[16]; st.local.v4.u32 [depot], {1, 0x80, 3, 4};";
  check({
      {depot + "ld.local.s8 %r0, [depot+4]", 0xffffff80},
      {depot + "ld.local.v2.u64 {%d1, %d0}, [depot]", 0x400000003},
      {depot + "cvta.local.u64 %d1, depot+12; ld.u32 %r0, [%d1+-4]", 3},
      {depot + "cvta.local.u64 %d1, depot; cvta.to.local.u64 %d1, %d1; ld.local.u32 %r0, [%d1]", 1},
      {"cvta.shared.u64 %d1, tile; isspacep.shared %p0, %d1", 1},
      {"isspacep.local %p0, %data", 0},
  });
}

} // namespace
} // namespace perch::sim
