// One OpenCL device, in a context of libperch's own.
//
// OpenCL's buffers have no addresses, and the rest of libperch and generated code work with nothing else. So
// each buffer is given a made-up range of them, which is turned back into a buffer and an offset at each use.
#pragma once

#include "client/device/device.h"
#include "client/opencl/survey.h"

#include <map>
#include <mutex>

namespace perch::opencl {

struct Buffer {
  cl_mem handle = nullptr;
  std::uint64_t address = 0; // Of its first byte.
  std::uint64_t bytes = 0;
};

class Context final : public gpu::Device {
public:
  explicit Context(gpu::OpenclOptions options) : gpu::Device(gpu::Api::opencl), options(std::move(options)) {}

  Attempt<> open() override;
  Attempt<> enter() override;
  void leave() noexcept override;
  Attempt<> allocate(gpu::Block& block) override;
  void deallocate(const gpu::Block& block) noexcept override;
  Attempt<> load(gpu::Program& program) override;
  void unload(gpu::Image& image) noexcept override;
  std::unique_ptr<gpu::Lane> new_lane() override;

  /// The buffer that holds an address. For 0 it is null.
  Buffer buffer_at(std::uint64_t address) const;

  bool is_oclgrind() const { return one_at_a_time_ != nullptr; }

  /// Comes before each step in which the driver may compile.
  Attempt<> check_process() const;

  /// The one place where OpenCL's code becomes a reason. Some codes retire the device.
  Attempt<> check(cl_int status, Fallback reason, std::string_view action);

  /// For a call that only gives something back, and whose failure costs nothing else.
  void note(cl_int status) noexcept;

  const gpu::OpenclOptions options;
  Icd icd;
  DeviceFacts facts;
  cl_context handle = nullptr;
  std::vector<const void*> hosts_libraries; // From before the driver was loaded.

private:
  Attempt<> find_device();
  Attempt<> create();
  cl_context new_context(cl_int& status) const;

  std::unique_ptr<std::recursive_mutex> one_at_a_time_; // Only for Oclgrind.
  cl_command_queue mapping_queue_ = nullptr;

  // Under lock_state. Pinned buffers are here too, under their real addresses, which are all lower.
  std::map<std::uint64_t, Buffer> buffers_;
  std::uint64_t next_address_ = std::uint64_t{1} << 60;
};

} // namespace perch::opencl
