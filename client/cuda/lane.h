// The driver's objects that one call needs for itself, and the next may use again.
#pragma once

#include "client/cuda/graphs.h"

#include <list>

namespace perch::cuda {

enum class Stream { kernels, uploads, downloads };
inline constexpr std::size_t stream_count = 3;

/// The parts of the staging ring. One is filled while the others cross.
inline constexpr std::size_t ring_slots = 4;

/// Each stream and event is made when it is first needed.
struct Lane {
  std::array<CUstream_st*, stream_count> streams{};
  std::array<CUevent_st*, ring_slots> slot_sent{};
  CUevent_st* handover = nullptr; // A stream waits for the record that came before, so one event serves all.
  CUevent_st* kernels_started = nullptr;
  CUevent_st* kernels_ended = nullptr;
  Graphs graphs;
  Batch batch;
  std::vector<void*> parameters;
};

/// A list of one: the lane that was last given back, whose graphs a repeated call wants, or else a new one.
std::list<Lane> take_lane(Device& device);

/// For a lane whose streams are idle. This and the next two need the context current.
void give_back(Device& device, std::list<Lane>& lane) noexcept;

void destroy_lanes(Device& device, std::list<Lane>& lanes) noexcept;
void destroy_idle_lanes(Device& device) noexcept;

} // namespace perch::cuda
