// protoc, given a .proto file and a message in text, must write the very bytes that Perch's codec does.
#include "proto/control.h"
#include "proto/device_module.h"
#include "proto/request.h"
#include "proto/tuning.h"
#include "support/process.h"
#include "tests/proto/sample.h"
#include "tests/support/scratch.h"

#include <gtest/gtest.h>

namespace perch::test {
namespace {

std::string protoc_bytes(const std::string& file, const std::string& type, std::string_view text) {
  const Finished finished =
      must(run_program({{PERCH_PROTOC, "-I", PERCH_PROTO_FOLDER, "--encode=perch.v1." + type, file}}, text));
  EXPECT_EQ(finished.errors, "");
  return finished.output;
}

TEST(Agreement, Artifact) {
  EXPECT_EQ(encode(sample_artifact()).substr(44), protoc_bytes("artifact.proto", "Artifact", R"(
    native: "ELF\0\377" functions: ["gemm", ""] unchanged: "main"
    imports { name: "table" defined: true } imports { name: "hook" weak: true }
    regions {
      function: "gemm" location { file: "gemm.c" line: 14 } exact: true
      arrays { name: "A" role: ARRAY_ROLE_WATCHED type: ELEMENT_TYPE_F32
               float_fields { type: ELEMENT_TYPE_F64 offset: 8 period: 0x10000000000 }
               rank: 3 element_size: 4 alignment: 16 masked: true }
      arrays { name: "B" rank: 1 element_size: 1 alignment: 1 sent_is_touched: true cleared: true input: 5
               alarm: true strides: 6 blank: 9 }
      kernels { name: "gemm_0" dimensions: 3 block_x: 32 block_y: 4 block_z: 2 parameters: 7
                tile_x: 128 tile_y: 16 tile_z: 6 shared_bytes: 4096 variant: 1 uses: [0, 1] completes: 1 }
      ptx: ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry gemm_0() { ret; }\n"
      cubin: "cubin" plan: "i -> y\nj -> x\n"
      cpu { present: true exact: true threads: 6 speed_percent: 300 trial: true }
      preference: PREFERENCE_CPU sizes: ["n", "m"]
      samples { size: 2 operations: 3 threaded: 4 forks: 5 bytes_to_device: 6 bytes_to_host: 7 bytes_held: 8
                kernels { launches: 9 threads: 10 operations: 11 } }
      nest: "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" site: "site"
      variant { size_class: "8x4" parameters: "7,4" gpu: "gpu" cpu: "cpu" choices: "choices" on_trial: true }
      opencl {} }
    regions {
      function: "_Z4stepPd" location {} kernels { name: "step_0" block_x: 1 block_y: 1 block_z: 1 }
      ptx: ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry step_0() { ret; }\n"
      cpu { threaded: true exact: true gpu_parts: true }
      nest: "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb" variant {} opencl {} }
    remarks { function: "gemm" location { file: "gemm.c" line: 14 } loop: 2 depth: 1 offloaded: true
              message: "runs in parallel" on_cpu: true cpu_reason: "small" cpu_message: "is tiled" }
    remarks { function: "main" location { file: "gemm.c" line: 30 } loop: 1 depth: 1 reason: "call"
              message: "the loop calls printf" hint: "print afterwards" }
    remarks { function: "_Z4stepPd" location {} loop: 3 depth: 2 reason: "odd"
              message: "it calls \"a\nb\377\"" }
    gpu_arch: "sm_70" cpu_level: "x86-64-v2" host_ir: "; host\n" jscop: "[]\n")"));
}

TEST(Agreement, Opencl) {
  for (const std::string need : {"doubles", "subnormals", "exact_division", "fused"}) {
    const RegionInfo region{
        .exact = false,
        .kernels = {{.buffers = {{1, 2, true}}}},
        .opencl = {"c", need == "doubles", need == "subnormals", need == "exact_division", need == "fused"}};
    EXPECT_EQ(encode(Artifact{.regions = {region}}).substr(44), protoc_bytes("artifact.proto", "Artifact", R"(
      regions { location {} cpu {} variant {}
                kernels { block_x: 1 block_y: 1 block_z: 1 buffers { parameter: 1 array: 2 mask: true } }
                opencl { source: "c" )" + need + ": true } }"));
  }
}

TEST(Agreement, DeviceModule) {
  DeviceModule module{"ptx",
                      "cubin",
                      {{{"_Z1kPi", "k", "(int*)"},
                        {"k.cu", 3},
                        {{16, true, false, true, {0, 8}}, {4, false, true}},
                        64,
                        {8, 4, 2},
                        128,
                        true,
                        {0, 1},
                        {1}}},
                      {{{"c", "c"}, 4, true, "ab"}, {{"p", "p"}, 8, false, "", true}}};
  const std::string bytes = protoc_bytes("artifact.proto", "DeviceModule", R"text(
    ptx: "ptx" cubin: "cubin"
    kernels { name { symbol: "_Z1kPi" source: "k" parameters: "(int*)" } file: "k.cu" line: 3
              parameters { size: 16 is_pointer: true write_only: true pointers: [0, 8] }
              parameters { size: 4 read_only: true }
              launch_bound: 64 required_block_x: 8 required_block_y: 4 required_block_z: 2
              shared_bytes: 128 dynamic_shared: true uses: [0, 1] writes: 1 }
    variables { name { symbol: "c" source: "c" } size: 4 constant: true initial: "ab" }
    variables { name { symbol: "p" source: "p" } size: 8 device_only: true })text");
  EXPECT_EQ(encode(module), bytes);
  EXPECT_EQ(must(decode_device_module(bytes)), module);
  module.variables.pop_back(); // A kernel still lists it.
  EXPECT_FALSE(decode_device_module(encode(module)));
}

TEST(Agreement, Request) {
  for (const std::string flag : {"force", "exact_math", "keep_host_ir", "reassociate"}) {
    const CompileRequest request{"IR",
                                 {{"f", "g"},
                                  "v3",
                                  "big",
                                  "sm_90",
                                  "none",
                                  flag == "force",
                                  flag == "exact_math",
                                  flag == "keep_host_ir",
                                  flag == "reassociate"}};
    const std::string bytes = protoc_bytes("service.proto", "CompileRequest", R"(
      module: "IR" options { entry_points: ["f", "g"] cpu_level: "v3" cache_class: "big" gpu_arch: "sm_90"
                             libdevice: "none" )" + flag + ": true }");
    EXPECT_EQ(encode(request), bytes);
    EXPECT_EQ(must(decode_request(bytes)).options, request.options);
  }
}

TEST(Agreement, Choices) {
  const CompileRequest request{
      "IR", {.cpu_level = "", .gpu_arch = "", .choices = "depth=8", .schedules = "[]", .keep_jscop = true}};
  const std::string bytes =
      protoc_bytes("service.proto", "CompileRequest",
                   "module: 'IR' options { choices: 'depth=8' schedules: '[]' keep_jscop: true }");
  EXPECT_EQ(encode(request), bytes);
  EXPECT_EQ(must(decode_request(bytes)).options, request.options);
  EXPECT_EQ(encode(Artifact{.remarks = {{.notes = {"a", "b"}}}}).substr(44),
            protoc_bytes("artifact.proto", "Artifact", "remarks { location {} notes: ['a', 'b'] }"));
}

TEST(Agreement, Embedding) {
  const CompileRequest request{"IR", {.cpu_level = "", .gpu_arch = "", .embed = true, .tunings = "rows"}};
  EXPECT_EQ(encode(request), protoc_bytes("service.proto", "CompileRequest",
                                          "module: 'IR' options { embed: true tunings: 'rows' }"));
  EXPECT_EQ(encode(Artifact{.remarks = {{.location = {.column = 3}}}, .host_module = "BC", .cut_short = true})
                .substr(44),
            protoc_bytes("artifact.proto", "Artifact",
                         "remarks { location { column: 3 } } host_module: 'BC' cut_short: true"));
}

TEST(Agreement, Reply) {
  std::uint32_t number = 0;
  for (const std::string status : {"COMPILED", "CACHED", "REJECTED", "FAILED", "UNAVAILABLE"}) {
    const CompileReply reply{static_cast<CompileStatus>(number++), "a", "e", 5};
    const std::string bytes =
        protoc_bytes("service.proto", "CompileReply",
                     "artifact: 'a' error: 'e' compile_microseconds: 5 status: COMPILE_STATUS_" + status);
    EXPECT_EQ(encode(reply), bytes);
    EXPECT_EQ(must(decode_reply(bytes)).status, reply.status);
  }
}

TEST(Agreement, Tuning) {
  const Tuning tuning{"n", TunedRoute::cpu, "d", "s", "p", "c", Standing::lost, "f", 1, 2, 3};
  EXPECT_EQ(encode(TuningChange{{{.nest = "m"}}, {tuning}, "k"}),
            protoc_bytes("service.proto", "TuningChange", R"(
    forget { nest: "m" } key: "k"
    store { nest: "n" route: TUNED_ROUTE_CPU device: "d" size_class: "s" parameters: "p" choices: "c"
            standing: STANDING_LOST function: "f" default_nanoseconds: 1 tuned_nanoseconds: 2 created: 3 })"));
  EXPECT_EQ(encode(TuningReply{"e", 1, "a"}),
            protoc_bytes("service.proto", "TuningReply", "error: 'e' changed: 1 artifact: 'a'"));
}

TEST(Agreement, Status) {
  const DaemonStatus status{"v", 1, 2, "c", "w", "d", "p", "l", 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const std::string bytes = protoc_bytes("service.proto", "DaemonStatus", R"(
    version: "v" process: 1 uptime_seconds: 2 cache_directory: "c" worker: "w" libdevice: "d" ptxas: "p"
    linker: "l" queued: 3 compiling: 4 requests: 5 hits: 6 merged: 7 compiled: 8 rejected: 9 failed: 10
    parts_reused: 11 parts_compiled: 12 compile_times {} queue_waits {} fleet { redis {} })");
  EXPECT_EQ(encode(status), bytes);
  EXPECT_EQ(must(decode_status(bytes)), status);
}

} // namespace
} // namespace perch::test
