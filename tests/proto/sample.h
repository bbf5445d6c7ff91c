#pragma once

#include "proto/artifact.h"

namespace perch::test {

/// Every field is set somewhere, and neighbours differ, so that two fields cannot be swapped unseen.
inline Artifact sample_artifact() {
  const std::string header = ".version 6.0\n.target sm_70\n.address_size 64\n";
  return {
      .native = std::string("ELF\0\xff", 5),
      .functions = {"gemm", ""},
      .unchanged = {"main"},
      .imports = {{"table", true, false}, {"hook", false, true}},
      .regions = {{.function = "gemm",
                   .location = {"gemm.c", 14},
                   .exact = true,
                   .arrays = {{"A",
                               ArrayRole::watched,
                               ElementType::f32,
                               {{ElementType::f64, 8, 1ULL << 40}},
                               3,
                               4,
                               16,
                               true,
                               false},
                              {.name = "B",
                               .sent_is_touched = true,
                               .cleared = true,
                               .input = 5,
                               .alarm = true,
                               .strides = 6,
                               .blank = 9}},
                   .kernels = {{"gemm_0", 3, {32, 4, 2}, 7, {128, 16, 6}, 4096, 1, {0, 1}, {1}}},
                   .ptx = header + ".visible .entry gemm_0() { ret; }\n",
                   .cubin = "cubin",
                   .plan = "i -> y\nj -> x\n",
                   .cpu = {true, false, true, 6, false, 300, true},
                   .preference = Preference::cpu,
                   .sizes = {"n", "m"},
                   .samples = {{2, 3, 4, 5, 6, 7, 8, {{9, 10, 11}}}},
                   .nest = std::string(64, 'a'),
                   .site = "site",
                   .variant = {"8x4", "7,4", "gpu", "cpu", "choices", true}},
                  {.function = "_Z4stepPd",
                   .exact = false,
                   .kernels = {{"step_0"}},
                   .ptx = header + ".visible .entry step_0() { ret; }\n",
                   .cpu = {.threaded = true, .exact = true, .gpu_parts = true},
                   .nest = std::string(64, 'b')}},
      .remarks = {{"gemm", {"gemm.c", 14}, 2, 1, true, "", "runs in parallel", "", true, "small", "is tiled"},
                  {"main", {"gemm.c", 30}, 1, 1, false, "call", "the loop calls printf", "print afterwards"},
                  {"_Z4stepPd", {}, 3, 2, false, "odd", "it calls \"a\nb\xff\"", ""}},
      .gpu_arch = "sm_70",
      .cpu_level = "x86-64-v2",
      .host_ir = "; host\n",
      .jscop = "[]\n"};
}

} // namespace perch::test
