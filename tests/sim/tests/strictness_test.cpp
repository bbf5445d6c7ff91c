// Each check on kernels fires, and stays quiet on the nearest correct program.
#include "tests/sim/tests/gpu.h"

namespace perch::sim {
namespace {

class Strictness : public Gpu {
protected:
  /// 256 bytes with values, and 256 without.
  Address half_written() {
    const Address data = allocate(512);
    EXPECT_OK(cuMemsetD8_v2(data, 0, 256));
    return data;
  }

  void faults(Status status, const std::string& words, const std::string& body, const Shape& shape = {},
              const std::string& before = "") {
    SCOPED_TRACE(body);
    expect_violation(status, words, [&] { return run(kernel(body, before), shape, half_written()); });
    restart();
  }

  void races(const std::string& body, const Shape& shape) {
    faults(Status::launch_failed, "race: ", body, shape);
  }

  void passes(const std::string& body, const Shape& shape = {}) {
    EXPECT_OK(run(kernel(body), shape, half_written())) << body;
    restart();
  }

  void does_not_load(const std::string& words, const std::string& ptx) {
    Handle module = 0;
    expect_violation(Status::invalid_ptx, words, [&] { return cuModuleLoadData(&module, ptx.c_str()); });
  }
};

const std::string own_word = "mov.u32 %r7, tile; mad.lo.u32 %r7, %t, 4, %r7; st.shared.u32 [%r7], 1;";
const std::string depot = ".local .align 8 .b8 depot[16];";

TEST_F(Strictness, Bounds) {
  passes("st.global.u32 [%data+508], 1;");
  faults(Status::illegal_address, "out-of-bounds write of 1 bytes at offset 512 ",
         "st.global.u8 [%data+512], 1;");
  faults(Status::illegal_address, "out-of-bounds read of 4 bytes at offset -4 ", "ld.u32 %r0, [%data+-4];");
  faults(Status::illegal_address, "not allocated device memory", "mov.u64 %d0, 0; ld.global.u32 %r0, [%d0];");
  faults(Status::illegal_address, "offset 4096 of shared tile", "st.shared.u32 [tile+4096], 1;");
  faults(Status::illegal_address, "offset 16 of local memory", depot + "st.local.u32 [depot+16], 1;");
  faults(Status::illegal_address, "of the kernel's parameters", "ld.param.u32 %r0, [data+8];");
  faults(Status::illegal_address, "offset 8 of dynamic shared memory (8 bytes)",
         "st.shared.u32 [extra+4], 1; st.shared.u32 [extra+8], 1;", {.shared_bytes = 8},
         ".extern .shared .align 4 .b8 extra[];");
}

TEST_F(Strictness, StateSpaces) {
  faults(Status::illegal_address, "not allocated device memory", "mov.u64 %d0, tile; st.u32 [%d0], 1;");
  faults(Status::illegal_address, "not in a shared variable", "st.shared.u32 [%data], 1;");
  faults(Status::illegal_address, "wrong state space", "cvta.const.u64 %d0, c; st.u32 [%d0], 1;", {},
         ".const .u32 c;");
}

TEST_F(Strictness, Alignment) {
  faults(Status::misaligned_address, "misaligned read of 4 bytes", "ld.global.u32 %r0, [%data+2];");
  faults(Status::misaligned_address, "misaligned write of 16 bytes", "st.shared.v2.u64 [tile+8], {1, 2};");
  faults(Status::misaligned_address, "misaligned write of 8 bytes", depot + "st.local.u64 [depot+4], 1;");
}

TEST_F(Strictness, UninitialisedReads) {
  const auto reads = [&](const std::string& body, const Shape& shape = {}) {
    faults(Status::launch_failed, "uninitialised", body, shape);
  };
  passes("st.global.u32 [%data+256], 1; ld.global.u32 %r0, [%data+256];");
  reads("st.global.u16 [%data+256], 1; ld.global.u32 %r0, [%data+256];");
  reads("red.global.add.u32 [%data+256], 1;");
  reads("setp.eq.u32 %p0, %b, 0; @%p0 st.shared.u32 [tile], 1; ld.shared.u32 %r0, [tile];", linear(2, 1));
  reads(depot + "setp.eq.u32 %p0, %b, 0; @%p0 st.local.u32 [depot], 1; ld.local.u32 %r0, [depot];",
        linear(2, 1));
  passes(depot + "st.local.u8 [depot], 1; ld.local.u64 %d0, [depot];");
}

TEST_F(Strictness, GlobalRaces) {
  races("st.global.u32 [%data], 1;", linear(1, 2));
  races("st.global.u32 [%own], 1;", linear(2, 1));
  races("ld.global.u32 %r0, [%own+4]; st.global.u32 [%own], 1;", linear(1, 2));
  races("ld.global.u32 %r0, [%data]; setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%data], 1;", linear(1, 32));
  races("ld.global.u32 %r0, [%data]; bar.sync 0; setp.eq.u32 %p0, %b, 1; @%p0 st.global.u32 [%data], 1;",
        linear(2, 1));
  races("red.global.add.u32 [%data], 1; setp.eq.u32 %p0, %t, 0; @%p0 ld.global.u32 %r0, [%data];",
        linear(1, 2));
  races("st.global.u32 [%data], 1; ld.global.nc.u32 %r0, [%data];", linear(1, 1));
  passes("ld.global.u32 %r0, [%own+4]; bar.sync 0; st.global.u32 [%own], 1;", linear(1, 40));
  passes("st.volatile.global.u32 [%data], 1;", linear(2, 2));
}

TEST_F(Strictness, RacesAreBytePrecise) {
  const std::string wide_then_narrow =
      "setp.eq.u32 %p0, %t, 0; @%p0 st.global.u64 [%data], 1; @!%p0 st.global.u8 ";
  races(wide_then_narrow + "[%data+7], 1;", linear(1, 2));
  passes(wide_then_narrow + "[%data+8], 1;", linear(1, 2));
  passes("mad.wide.u32 %d0, %t, 1, %data; st.global.u8 [%d0], 1;", linear(1, 64));
}

TEST_F(Strictness, LaunchesDoNotRaceWithEachOther) {
  const Address data = half_written();
  EXPECT_OK(run(kernel("st.global.u32 [%own], 1;"), linear(1, 32), data));
  EXPECT_OK(run(kernel("ld.global.nc.u32 %r0, [%data];"), linear(2, 32), data));
}

TEST_F(Strictness, SharedRaces) {
  const std::string read_first = "ld.shared.u32 %r0, [tile];";
  races(own_word + read_first, linear(1, 32));
  races(own_word + "bar.sync 0;" + read_first + own_word, linear(1, 64));
  races(own_word + "bar.warp.sync -1;" + read_first, linear(1, 64));
  passes(own_word + "bar.warp.sync -1;" + read_first + "bar.warp.sync -1;" + own_word, linear(2, 32));
  passes(own_word + "bar.sync 0;" + read_first + "bar.sync 0;" + own_word, linear(2, 64));
}

TEST_F(Strictness, DivergentBarriers) {
  const auto diverges = [&](int bound, const std::string& rest) {
    faults(Status::launch_failed, concat("divergent barrier: thread (", bound),
           concat("setp.ge.u32 %p0, %t, ", bound, ";", rest), linear(1, 64));
  };
  for (const int bound : {5, 32}) {
    diverges(bound, "@%p0 ret; bar.sync 0;");
    diverges(bound, "@!%p0 bar.sync 0;");
  }
  diverges(32, "@%p0 bra OTHER; bar.sync 0; ret; OTHER: bar.sync 0;");
}

TEST_F(Strictness, MemberMasks) {
  faults(Status::launch_failed, "not in its own member mask", "shfl.sync.idx.b32 %r0, %t, 0, 31, 1;",
         linear(1, 2));
  faults(Status::launch_failed, "divergent warp instruction",
         "setp.eq.u32 %p0, %t, 0; @%p0 bra END; bar.warp.sync 3; END: bar.sync 0;", linear(1, 2));
}

TEST_F(Strictness, ControlFlow) {
  faults(Status::launch_failed, "trap; in kernel k, PTX line 12, block (0, 0, 0), thread (3, 0, 0)",
         "setp.eq.u32 %p0, %t, 3; @%p0 trap;", linear(1, 8));
  faults(Status::illegal_instruction, "branch index 1", "T: .branchtargets A; brx.idx %t, T; A: ret;",
         linear(1, 2));
  faults(Status::hardware_stack_error, "stack overflow", "call f;", {}, ".func f() { call f; ret; }");
}

TEST_F(Strictness, LaunchLimits) {
  const auto refuses = [&](const std::string& words, const Shape& shape, const std::string& tuning = "") {
    const std::string ptx = kernel("", ".entry tuned() " + tuning + " { ret; }");
    const Handle target = function(load(ptx), "tuned");
    expect_violation(Status::invalid_value, words, [&] { return launch(target, shape, {}); });
  };
  refuses("a grid of 1 x 65536 x 1", {.grid = {1, 65536, 1}});
  refuses("a grid of 0 x 1 x 1", linear(0, 1));
  refuses("a block of 1 x 1 x 65", {.block = {1, 1, 65}});
  refuses("exceeds 1024 threads", {.block = {33, 32, 1}});
  refuses("exceeds 128 threads (.maxntid)", linear(1, 129), ".maxntid 32, 4");
  refuses("(.reqntid)", linear(1, 32), ".reqntid 64");
  refuses("49153 bytes of shared memory", {.shared_bytes = 49153});
  passes("", {{1, 65535, 1}, {1, 1, 1}});
}

TEST_F(Strictness, LoadErrors) {
  does_not_load("PTX line 12: unknown instruction 'frobnicate.u32'", kernel("frobnicate.u32 %r0, %r1;"));
  does_not_load("unknown instruction 'add.wide.u32'", kernel("add.wide.u32 %r0, %r1, 1;"));
  does_not_load("unknown instruction 'cvt.f32.f64'", kernel("cvt.f32.f64 %r0, %d0;"));
  does_not_load("expected 3 operands", kernel("add.u32 %r0, %r1;"));
  does_not_load("'%r8' is not a declared register", kernel("add.u32 %r0, %r8, 1;"));
  does_not_load("'%r1' is too narrow", kernel("add.u64 %d0, %r1, 1;"));
  does_not_load("undefined label 'NOWHERE'", kernel("bra NOWHERE;"));
  does_not_load("undefined function 'sin'", kernel("call sin;", ".extern .func sin();"));
  does_not_load("does not match the parameters", kernel("call f;", ".func f(.param .b32 x) { ret; }"));
  does_not_load("49153 bytes of shared memory", kernel(".shared .b8 big[49153]; st.shared.u8 [big], 1;"));
  does_not_load("4352 bytes of parameters", kernel("", ".entry wide(.param .b8 x[4353]) { ret; }"));
  does_not_load("expected '.version', found the end", "");
}

TEST_F(Strictness, TruncatedModulesFailToLoad) {
  const std::string ptx =
      kernel("@!%p0 ld.v2.u32 {%r0, %r1}, [%d0+-8]; L: bra L;", ".global .f32 x[] = {1.5e+3};");
  for (size_t length = ptx.find(".entry"); length < ptx.size() - 2; ++length)
    does_not_load("PTX line", ptx.substr(0, length));
  size_t available = 0;
  size_t capacity = 0;
  EXPECT_OK(cuMemGetInfo_v2(&available, &capacity));
  EXPECT_EQ(available, capacity);
}

} // namespace
} // namespace perch::sim
