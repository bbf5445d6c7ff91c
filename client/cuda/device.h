// The first GPU of one CUDA driver, in its primary context.
#pragma once

#include "client/cuda/driver.h"
#include "client/device/device.h"

namespace perch::cuda {

class Device final : public gpu::Device {
public:
  explicit Device(std::string library) : gpu::Device(gpu::Api::cuda), library(std::move(library)) {}

  Attempt<> open() override;
  void adopt_thread() override;
  Attempt<> enter() override;
  void leave() noexcept override;
  Attempt<> allocate(gpu::Block& block) override;
  void deallocate(const gpu::Block& block) noexcept override;
  Attempt<gpu::PointerFacts> describe(std::uint64_t address) override;
  Attempt<> load(gpu::Program& program) override;
  void unload(gpu::Image& image) noexcept override;
  std::unique_ptr<gpu::Lane> new_lane() override;

  const std::string library;
  Driver driver;
  CUctx_st* context = nullptr;
  int major = 0; // The compute capability.
  int minor = 0;
  void* canary = nullptr; // Pinned memory that goes, with all our handles, if the host resets the context.
};

/// The one place where a driver's code becomes a reason. A sticky error retires the device.
Attempt<> check(Device& device, Status status, Fallback reason, std::string_view action);

/// For a call that only gives something back, and whose failure costs nothing else.
void note(Device& device, Status status) noexcept;

} // namespace perch::cuda
