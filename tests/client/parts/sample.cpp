#include "tests/client/parts/sample.h"

#include "support/files.h"

#include <algorithm>
#include <stdexcept>

namespace perch::sample {
namespace {

/// Sets %VARIABLE to each point below `end` that this thread takes along `axis`, and runs `body`.
std::string stride(const std::string& variable, const std::string& axis, const std::string& end,
                   const std::string& body) {
  const std::string point = "%" + variable;
  const std::string step = "%step" + axis;
  return "mov.u32 %r0, %ctaid." + axis + "; mov.u32 %r1, %ntid." + axis + "; mov.u32 %r2, %tid." + axis +
         ";\n" + "mov.u32 %r3, %nctaid." + axis + "; cvt.u64.u32 %t, %r2;\n" + "mad.wide.u32 " + point +
         ", %r0, %r1, %t; mul.wide.u32 " + step + ", %r3, %r1;\n" + "next_" + axis + ": setp.ge.s64 %p, " +
         point + ", " + end + "; @%p bra done_" + axis + ";\n" + body + "add.s64 " + point + ", " + point +
         ", " + step + "; bra next_" + axis + ";\ndone_" + axis + ":\n";
}

/// The kernel's parameters are in %a0, %a1 and so on. %i runs along x, up to %a0.
RegionInfo region(const std::string& name, std::vector<ArrayInfo> arrays, KernelInfo kernel,
                  const std::string& body) {
  kernel.name = name + "_kernel";
  std::string parameters;
  std::string loads;
  for (std::uint32_t i = 0; i < kernel.parameters; ++i) {
    const std::string number = std::to_string(i);
    parameters += (i ? ", .param .u64 p" : ".param .u64 p") + number;
    loads += "ld.param.u64 %a" + number + ", [p" + number + "];\n";
  }
  const std::string ptx = ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry " + kernel.name +
                          "(" + parameters + ") {\n" +
                          ".reg .pred %p; .reg .b16 %h; .reg .b32 %r<4>; .reg .f32 %s; .reg .f64 %x, %y;\n"
                          ".reg .b64 %a<5>, %i, %j, %t, %u, %stepx, %stepy;\n" +
                          loads + stride("i", "x", "%a0", body) + "ret;\n}\n";
  return {.function = name,
          .location = {"sample.c", 7},
          .arrays = std::move(arrays),
          .kernels = {kernel},
          .ptx = ptx};
}

ArrayInfo doubles(const char* name) {
  return {.name = name, .type = ElementType::f64, .element_size = 8, .alignment = 8, .sent_is_touched = true};
}

RegionInfo scale() {
  ArrayInfo factor = doubles("factor");
  factor.role = ArrayRole::watched;
  return region("scale", {doubles("to"), doubles("from"), factor},
                {.dimensions = 1, .block = {256, 1, 1}, .parameters = 4}, R"(
    mad.lo.s64 %t, %i, 8, %a2; ld.global.f64 %x, [%t];
    mov.b64 %y, %a3; mul.rn.f64 %x, %x, %y;
    mad.lo.s64 %t, %i, 8, %a1; st.global.f64 [%t], %x;
  )");
}

RegionInfo block() {
  ArrayInfo a = doubles("a");
  a.rank = 2;
  a.alignment = 16;
  return region("add_to_block", {a}, {.dimensions = 2, .block = {32, 8, 1}, .parameters = 4},
                stride("j", "y", "%a2", R"(
    add.s64 %u, %j, 1; mad.lo.s64 %t, %u, %a3, %i; mad.lo.s64 %t, %t, 8, %a1;
    ld.global.f64 %x, [%t+8]; add.rn.f64 %x, %x, %x;
    cvt.rn.f64.s64 %y, %u; add.rn.f64 %x, %x, %y; st.global.f64 [%t+8], %x;
  )"));
}

RegionInfo copy_wanted() {
  ArrayInfo to = doubles("to");
  ArrayInfo from = doubles("from");
  to.masked = true;
  from.sent_is_touched = false;
  return region("copy_wanted", {to, {.name = "wanted", .sent_is_touched = true}, from},
                {.dimensions = 1, .block = {256, 1, 1}, .parameters = 5}, R"(
    add.s64 %t, %a3, %i; ld.global.u8 %h, [%t]; setp.eq.u16 %p, %h, 0; @%p bra skip;
    mad.lo.s64 %t, %i, 8, %a4; ld.global.f64 %x, [%t];
    mad.lo.s64 %t, %i, 8, %a1; st.global.f64 [%t], %x;
    add.s64 %t, %a2, %i; st.global.u8 [%t], %h;
  skip:
  )");
}

RegionInfo advance() {
  const ArrayInfo records{.name = "records",
                          .float_fields = {{ElementType::f32, 4, 16}, {ElementType::f64, 8, 16}},
                          .rank = 2,
                          .alignment = 8};
  return region("advance", {records}, {.dimensions = 1, .block = {256, 1, 1}, .parameters = 3}, R"(
    mad.lo.s64 %t, %i, %a2, %a1; ld.global.f32 %s, [%t+4]; ld.global.f64 %x, [%t+8];
    cvt.f64.f32 %y, %s; add.rn.f64 %x, %x, %y; st.global.f64 [%t+8], %x;
  )");
}

} // namespace

Artifact artifact() {
  return {
      .native = read_file(PERCH_SAMPLE_NATIVE).value(),
      .functions = {"scale", "add_to_block", "copy_wanted", "advance", "import_at"},
      .unchanged = {"main"},
      .imports = {{.name = "factor", .defined = true}, {.name = "labs"}, {.name = "optional", .weak = true}},
      .regions = {scale(), block(), copy_wanted(), advance()},
      .gpu_arch = "sm_70",
      .cpu_level = "x86-64"};
}

Artifact artifact_with_chain() {
  const auto sum = [](const std::string& name, std::vector<std::uint32_t> uses, std::uint32_t result) {
    return region(name, {doubles("a"), doubles("b"), doubles("c"), doubles("d")},
                  {.dimensions = 1,
                   .block = {256, 1, 1},
                   .parameters = 4,
                   .uses = std::move(uses),
                   .completes = {result}},
                  R"(
    mad.lo.s64 %t, %i, 8, %a2; ld.global.f64 %x, [%t];
    mad.lo.s64 %t, %i, 8, %a3; ld.global.f64 %y, [%t]; add.rn.f64 %x, %x, %y;
    mad.lo.s64 %t, %i, 8, %a1; st.global.f64 [%t], %x;
  )");
  };
  RegionInfo both = sum("chain", {0, 1}, 1);
  const RegionInfo second = sum("second", {1, 2, 3}, 3);
  both.kernels.push_back(second.kernels[0]);
  both.ptx += second.ptx.substr(second.ptx.find(".visible"));
  Artifact extended = artifact();
  extended.functions.emplace_back("chain");
  extended.regions.push_back(std::move(both));
  return extended;
}

void edit_ptx(Artifact& artifact, std::string_view function, std::string_view from, std::string_view to) {
  std::string& ptx = std::ranges::find(artifact.regions, function, &RegionInfo::function)->ptx;
  if (ptx.find(from) == std::string::npos || ptx.find(from) != ptx.rfind(from))
    throw std::logic_error("the text to edit must occur once");
  ptx.replace(ptx.find(from), from.size(), to);
}

} // namespace perch::sample
