// What only hand-written kernels need: function pointers, the driver's own functions, fences, and more shared
// memory.
#include "tests/sim/tests/gpu.h"

namespace perch::sim {
namespace {

class Calls : public Gpu {};

const std::string functions = R"(
.func (.param .b32 r) twice(.param .b32 x) {
  .reg .b32 %v; ld.param.b32 %v, [x]; add.u32 %v, %v, %v; st.param.b32 [r], %v; ret; }
.func (.param .b32 r) next(.param .b32 x) {
  .reg .b32 %v; ld.param.b32 %v, [x]; add.u32 %v, %v, 1; st.param.b32 [r], %v; ret; }
.func nothing() { ret; }
.global .u64 table[2] = {twice, next};
)";

const std::string call_through_d0 = R"(
{ .param .b32 in; .param .b32 out; ld.global.u32 %r0, [%own]; st.param.b32 [in], %r0;
  shape : .callprototype (.param .b32 _) _ (.param .b32 _);
  call (out), %d0, (in), shape;
  ld.param.b32 %r0, [out]; st.global.u32 [%own], %r0; })";

std::string string_named(const std::string& name, const std::string& text) {
  std::string values;
  for (const char c : text)
    values += std::to_string(c) + ", ";
  return ".global .b8 " + name + "[] = {" + values + "0};\n";
}

TEST_F(Calls, EachLaneFollowsItsOwnPointer) {
  const std::string pick =
      "and.b32 %r1, %t, 1; mov.u64 %d1, table; mad.wide.u32 %d1, %r1, 8, %d1; ld.global.u64 %d0, [%d1];";
  EXPECT_EQ(run_on(kernel(pick + call_through_d0 + "bar.sync 0;", functions), linear(1, 4), {10, 20, 30, 40}),
            (std::vector<uint32_t>{20, 21, 60, 41}));
}

TEST_F(Calls, APointerMustLeadToAFunctionOfTheRightShape) {
  for (const auto& [pointer, words] :
       {std::pair("0", "not a function"), std::pair("nothing", "does not match")}) {
    const std::string ptx = kernel(std::string("mov.u64 %d0, ") + pointer + ";" + call_through_d0, functions);
    const Address data = upload<uint32_t>({1});
    expect_violation(Status::illegal_instruction, words, [&] { return run(ptx, {}, data); });
    restart();
  }
}

TEST_F(Calls, PrintfTakesAlignedArguments) {
  const std::string before = ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);" +
                             string_named("format", "%s %3d%% %.1f\n") + string_named("word", "lane");
  const std::string body = R"({
    .local .align 8 .b8 list[24]; .param .b64 f; .param .b64 a; .param .b32 r;
    mov.u64 %d0, word; st.local.u64 [list], %d0; st.local.u32 [list+8], %t; st.local.f64 [list+16], 2.5;
    mov.u64 %d0, format; st.param.b64 [f], %d0; cvta.local.u64 %d0, list; st.param.b64 [a], %d0;
    call (r), vprintf, (f, a); ld.param.b32 %r0, [r]; st.global.u32 [%own], %r0; })";
  testing::internal::CaptureStdout();
  const std::vector<uint32_t> results = run_on(kernel(body, before), linear(1, 2), {0, 0});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "lane   0% 2.5\nlane   1% 2.5\n");
  EXPECT_EQ(results, (std::vector<uint32_t>{3, 3}));
}

TEST_F(Calls, AFailedAssertionIsSticky) {
  const std::string before = ".extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param "
                             ".b64 n, .param .b64 s);" +
                             string_named("message", "n > 0") + string_named("file", "k.cu");
  const std::string body = R"({ .param .b64 m; .param .b64 f; .param .b32 l; .param .b64 n; .param .b64 s;
    mov.u64 %d0, message; st.param.b64 [m], %d0; mov.u64 %d0, file; st.param.b64 [f], %d0; st.param.b32 [l], 7;
    call __assertfail, (m, f, l, n, s); })";
  expect_violation(Status::assertion, "k.cu:7: assertion 'n > 0' failed",
                   [&] { return run(kernel(body, before), {}, 0); });
  EXPECT_EQ(cuCtxSynchronize(), Status::assertion);
}

TEST_F(Calls, TheLastBlockMayReadWhatTheOthersFenced) {
  // Thread 1 of each block stores a word, and thread 0 counts the block. Thread 1 of the last reads block
  // 0's.
  const auto last_block = [](const std::string& before_counting, const std::string& after_counting) {
    return kernel("setp.eq.u32 %p0, %t, 0; mad.wide.u32 %d0, %b, 4, %data; add.u32 %r0, %b, 7;"
                  "@!%p0 st.global.u32 [%d0+4], %r0;" +
                  before_counting + "@%p0 atom.global.add.u32 %r1, [%data], 1;" + after_counting +
                  "setp.eq.and.u32 %p1, %b, 2, !%p0; @%p1 ld.global.u32 %r2, [%data+4]; @%p1 st.global.u32 "
                  "[%data+16], %r2;");
  };
  const std::vector<uint32_t> zeros(5);
  EXPECT_EQ(run_on(last_block("bar.sync 0; membar.gl;", "bar.sync 0;"), linear(3, 2), zeros),
            (std::vector<uint32_t>{3, 7, 8, 9, 7}));
  EXPECT_EQ(run_on(last_block("membar.gl; bar.sync 0;", "bar.sync 0;"), linear(3, 2), zeros),
            (std::vector<uint32_t>{3, 7, 8, 9, 7}));
  for (const std::string& ptx :
       {last_block("bar.sync 0;", "bar.sync 0;"), last_block("bar.sync 0; membar.cta;", "bar.sync 0;"),
        last_block("membar.gl;", "bar.sync 0;"), last_block("bar.sync 0; membar.gl;", "")}) {
    const Address data = upload(zeros);
    expect_violation(Status::launch_failed, "race:", [&] { return run(ptx, linear(3, 2), data); });
    restart();
  }
}

TEST_F(Calls, MoreSharedMemoryMustBeAskedFor) {
  constexpr int most_dynamic_bytes = 8;
  constexpr int room = 163 * 1024 - 4096;
  const Handle module =
      load(kernel("st.shared.u32 [tile], 1; st.shared.u8 [more+99999], 1;", ".extern .shared .b8 more[];"));
  const Shape shape{.shared_bytes = 100000};
  expect_violation(Status::invalid_value, "exceed 49152",
                   [&] { return launch(function(module), shape, {0}); });
  expect_violation(Status::invalid_value, "exceed 166912",
                   [&] { return cuFuncSetAttribute(function(module), most_dynamic_bytes, room + 1); });
  EXPECT_OK(cuFuncSetAttribute(function(module), most_dynamic_bytes, room));
  EXPECT_OK(launch(function(module), shape, {0}));
  EXPECT_OK(cuCtxSynchronize());
}

} // namespace
} // namespace perch::sim
