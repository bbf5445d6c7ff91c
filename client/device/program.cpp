#include "client/device/program.h"

#include "client/device/gate.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"

namespace perch::gpu {
namespace {

Attempt<> load(Program& program) {
  Device& device = program.device;
  const Activity::Ticket ticket = enter_driver();
  if (!ticket)
    return fall_back(Fallback::exiting);
  if (Attempt<> started = start(device); !started)
    return started;
  if (const std::optional<Fallback> obstacle = known_obstacle(device))
    return fall_back(*obstacle);
  return enter(device).and_then([&](const Scope&) { return device.load(program); });
}

void load_in_background(Program& program) {
  watch_main_thread();
  const auto ticket = std::make_shared<Activity::Ticket>(note_driver_starting());
  if (!program.load.claim())
    return;
  bool started = false;
  try {
    const char* const name = program.device.api == Api::cuda ? "perch-cuda" : "perch-opencl";
    started = start_thread(name, [&program, ticket, owner = program.owner.lock()] {
      program.load.complete([&] { return load(program); });
    });
  } catch (const std::bad_alloc&) {
    started = false;
  }
  if (!started)
    store_and_wake(program.load.state, Preparation::idle); // The next call tries again.
}

} // namespace

std::optional<Fallback> known_obstacle(const Program& program) {
  if (const std::optional<Fallback> obstacle = known_obstacle(program.device))
    return obstacle;
  return program.load.state == Preparation::failed ? std::optional(program.load.setback.reason)
                                                   : std::nullopt;
}

const Setback* known_setback(const Program& program) {
  for (const Preparation* step : {&std::as_const(program.device).start, &program.load})
    if (step->state == Preparation::failed)
      return &step->setback;
  return nullptr;
}

Attempt<> prepare(Program& program, bool wait) {
  if (const std::optional<Fallback> obstacle = known_obstacle(program))
    return fall_back(*obstacle);
  if (program.load.state == Preparation::idle)
    load_in_background(program);
  if (wait)
    wait_while(program.load.state, Preparation::running);
  switch (program.load.state) {
  case Preparation::ready:
    return {};
  case Preparation::running:
    return fall_back(Fallback::device_starting);
  case Preparation::failed:
    return fall_back(program.load.setback);
  default:
    return fall_back(Fallback::host_memory, "cannot start a thread");
  }
}

void unload(Program& program) noexcept {
  Device& device = program.device;
  if (program.load.state != Preparation::ready || !program.image || known_obstacle(device))
    return;
  shielded([&] {
    if (const Activity::Ticket ticket = enter_driver())
      if (const Attempt<Scope> scope = enter(device))
        device.unload(*std::exchange(program.image, nullptr));
  });
}

} // namespace perch::gpu
