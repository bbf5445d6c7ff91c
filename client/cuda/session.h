// One call's use of the device. This and program.h are all that runtime/ sees of CUDA.
#pragma once

#include "client/cuda/program.h"

namespace perch::cuda {

/// Belongs to one thread. Work is queued in order, and is known to have succeeded only once `wait` has.
/// Destroying the session waits for what is queued, frees its memory and restores the host's context.
class Session {
public:
  explicit Session(const Program& program) : program_(program), device_(program.device) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Comes first, and needs a prepared program.
  Attempt<> open(std::uint64_t staging_bytes);

  /// Makes the staging buffer, of the size given to `open`: host memory that the device copies from and to.
  /// Pinning is slow, so it is best left until the device is known to have room.
  Attempt<> pin_staging();
  std::byte* staging() const { return static_cast<std::byte*>(lane_.staging); }

  /// The address is a multiple of 256.
  Attempt<std::uint64_t> allocate(std::uint64_t bytes);

  Attempt<> clear(std::uint64_t address, std::uint64_t bytes);
  Attempt<> send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes);
  Attempt<> receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes);

  const ShapeLimits& limits(std::size_t kernel) const { return program_.kernels[kernel].limits; }
  Attempt<> launch(std::size_t kernel, const Shape& shape, const std::uint64_t* arguments);

  Attempt<> wait();

private:
  Attempt<> queue(Status status, Fallback reason, std::string_view action);
  bool keep_lane() noexcept;

  const Program& program_;
  Device& device_;
  Activity::Ticket ticket_;
  ContextScope context_;
  Lane lane_;
  std::uint64_t staging_bytes_ = 0; // How much of the lane's this call needs.
  bool busy_ = false;               // The stream may hold unfinished work.
  std::vector<Address> allocations_;
  std::vector<void*> parameters_;
};

} // namespace perch::cuda
