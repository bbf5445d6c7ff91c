// The kept ranges that one call on the GPU works in, and the record of where their data is meanwhile.
#pragma once

#include "client/runtime/kept.h"
#include "client/runtime/upload.h"

namespace perch {

/// Belongs to one thread. It has the turn if any array is resident. Whenever the call stops, the ranges'
/// whereabouts are true, so failing needs no step of its own.
class Residence {
public:
  Residence(const RegionInfo& region, const abi::Array* arrays) : region_(region), arrays_(arrays) {}
  Residence(const Residence&) = delete;
  Residence& operator=(const Residence&) = delete;
  ~Residence();

  /// An array is resident if `wanted`, and it lies within one range on this device. Kept bytes of any other
  /// are brought back, and it crosses as usual.
  Attempt<> claim(const gpu::Device& device, bool wanted);
  bool any() const { return turn_ != nullptr; }
  const KeptRange* range_of(std::size_t array) const { return any() ? ranges_[array] : nullptr; }

  /// These two put on the device what it lacks. The uploader is pinned between them.
  Attempt<> allocate(gpu::Session& session, Uploader& uploader);
  Attempt<> send(Uploader& uploader) const;

  /// Before anything is queued that writes a resident array.
  void begin_writing() noexcept;

  /// Once the device has done all.
  void commit() noexcept;

private:
  /// Calls `visit(range, array)` for each resident array in memory of the host's own.
  void for_each_imaged(const auto& visit) const;

  struct Upload {
    const KeptRange& range;
    Transfer transfer;
  };

  const RegionInfo& region_;
  const abi::Array* arrays_;
  Turnstile::Turn turn_;
  std::vector<KeptRange*> ranges_; // Parallels the arrays.
  std::vector<Upload> uploads_;
  bool writing_ = false;
};

} // namespace perch
