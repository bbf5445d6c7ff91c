#include "client/cuda/lane.h"

#include "client/cuda/device.h"
#include "client/guest/process.h"

namespace perch::cuda {
namespace {

constexpr std::size_t most_idle_lanes = 16;

} // namespace

std::list<Lane> take_lane(Device& device) {
  std::list<Lane> lane;
  if (const auto lock = lock_state(); !device.idle_lanes.empty())
    lane.splice(lane.end(), device.idle_lanes, device.idle_lanes.begin());
  if (lane.empty())
    lane.emplace_back();
  ++lane.front().graphs.calls;
  lane.front().batch.launches.clear(); // A call that failed may have left some.
  lane.front().batch.arguments.clear();
  return lane;
}

void give_back(Device& device, std::list<Lane>& lane) noexcept {
  if (const auto lock = lock_state(); device.idle_lanes.size() < most_idle_lanes)
    device.idle_lanes.splice(device.idle_lanes.begin(), lane);
  destroy_lanes(device, lane);
}

void destroy_lanes(Device& device, std::list<Lane>& lanes) noexcept {
  const auto destroy = [&](auto* handle, const auto& function) {
    if (handle)
      note(device, function(handle));
  };
  for (Lane& lane : lanes) {
    destroy_graphs(device, lane.graphs);
    for (CUevent_st* event : lane.slot_sent)
      destroy(event, device.driver.destroy_event);
    for (CUevent_st* event : {lane.handover, lane.kernels_started, lane.kernels_ended})
      destroy(event, device.driver.destroy_event);
    for (CUstream_st* stream : lane.streams)
      destroy(stream, device.driver.destroy_stream);
  }
  lanes.clear();
}

void destroy_idle_lanes(Device& device) noexcept {
  auto lock = lock_state();
  std::list<Lane> lanes = std::move(device.idle_lanes);
  device.idle_lanes.clear();
  lock.unlock();
  destroy_lanes(device, lanes);
}

} // namespace perch::cuda
