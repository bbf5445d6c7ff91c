#include "tests/sim/tests/gpu.h"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace perch::sim {

std::string kernel(const std::string& body, const std::string& before) {
  return ".version 7.0\n.target sm_80\n.address_size 64\n" + before + R"(
.visible .entry k(.param .u64 data) {
  .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<8>, %t, %b; .reg .b64 %d<8>, %data, %own;
  .shared .align 16 .b32 tile[1024];
  ld.param.u64 %data, [data];
  mov.u32 %t, %tid.x;
  mov.u32 %b, %ctaid.x;
  mad.wide.u32 %own, %t, 4, %data;
)" + body +
         "\nret;\n}\n";
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

void Gpu::SetUp() {
  for (const char* name :
       {"violations", "launches", "parallel_launches", "thread_instructions", "parallel_thread_instructions",
        "global_load_sectors", "global_store_sectors", "shared_accesses", "shared_bank_conflicts",
        "bytes_to_device", "bytes_to_host", "shared_phase_conflicts", "overlapped_copies",
        "overlapped_copy_bytes", "graph_launches", "device_allocations"})
    initial_totals.emplace_back(name, perch_sim_total(name));
  ASSERT_OK(cuInit(0));
  ASSERT_OK(cuDevicePrimaryCtxRetain(&context, 0));
  ASSERT_OK(cuCtxPushCurrent_v2(context));
}

void Gpu::TearDown() {
  EXPECT_OK(cuCtxPopCurrent_v2(nullptr));
  EXPECT_OK(cuDevicePrimaryCtxRelease_v2(0));
  EXPECT_EQ(total("violations"), expected_violations);
}

void Gpu::restart() {
  EXPECT_OK(cuDevicePrimaryCtxRelease_v2(0));
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, 0));
}

int64_t Gpu::total(const std::string& name) const {
  for (const auto& [known, initial] : initial_totals)
    if (known == name)
      return perch_sim_total(name.c_str()) - initial;
  ADD_FAILURE() << "no such total: " << name;
  return -1;
}

Handle Gpu::load(const std::string& ptx) {
  Handle module = 0;
  EXPECT_OK(cuModuleLoadData(&module, ptx.c_str()));
  return module;
}

Handle Gpu::function(Handle module, const std::string& name) {
  Handle function = 0;
  EXPECT_OK(cuModuleGetFunction(&function, module, name.c_str())) << name;
  return function;
}

Address Gpu::allocate(size_t size) {
  Address address = 0;
  EXPECT_OK(cuMemAlloc_v2(&address, size));
  return address;
}

Handle Gpu::stream(unsigned flags) {
  Handle stream = 0;
  EXPECT_OK(cuStreamCreate(&stream, flags));
  return stream;
}

Handle Gpu::event() {
  Handle event = 0;
  EXPECT_OK(cuEventCreate(&event, 0));
  return event;
}

uint32_t* Gpu::pinned_word(uint32_t value) {
  void* pointer = nullptr;
  EXPECT_OK(cuMemHostAlloc(&pointer, sizeof value, 0));
  return new (pointer) uint32_t(value);
}

Handle Gpu::increment() {
  return function(load(kernel("ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, 1; st.global.u32 [%own], %r0;")));
}

Status Gpu::launch(Handle function, const Shape& shape, std::vector<Address> arguments, Handle stream) {
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (Address& argument : arguments)
    pointers.push_back(&argument);
  return cuLaunchKernel(function, shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0], shape.block[1],
                        shape.block[2], shape.shared_bytes, stream, pointers.data(), nullptr);
}

Status Gpu::run(const std::string& ptx, const Shape& shape, Address data) {
  const Status launched = launch(function(load(ptx)), shape, {data});
  return launched == Status::success ? cuCtxSynchronize() : launched;
}

std::vector<uint32_t> Gpu::run_on(const std::string& ptx, const Shape& shape,
                                  const std::vector<uint32_t>& data) {
  const Address address = upload(data);
  EXPECT_OK(run(ptx, shape, address));
  return download(address, data.size());
}

void Gpu::expect_violation(Status status, const std::string& words, const std::function<Status()>& action) {
  testing::internal::CaptureStderr();
  const Status returned = action();
  const std::string printed = testing::internal::GetCapturedStderr();
  ++expected_violations;
  EXPECT_EQ(returned, status) << words;
  EXPECT_TRUE(printed.starts_with("perch-sim: ") && printed.find(words) != std::string::npos &&
              std::ranges::count(printed, '\n') == 1)
      << "expected one line with \"" << words << "\", found: " << printed;
}

} // namespace perch::sim
