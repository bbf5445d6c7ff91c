#pragma once

#include "tests/sim/driver/state.h"

#include <functional>

namespace perch::sim {

enum class Needs : uint8_t {
  nothing,
  initialisation,
  context,
  /// A current context, even one that a sticky error has ruined. The call does its work and then returns that
  /// error, so that what is left at exit is what the program never tried to free.
  any_context,
};

/// What a kind of call requires, and how PERCH_SIM_FAIL fails it.
struct Rules {
  Needs needs;
  Status injected;
};

constexpr Rules device_query{Needs::initialisation, Status::unknown};
constexpr Rules context_query{Needs::context, Status::unknown};
constexpr Rules acquisition{Needs::context, Status::out_of_memory};
/// These report the failure of earlier work, which is sticky.
constexpr Rules device_work{Needs::context, Status::launch_failed};
constexpr Rules release{Needs::any_context, Status::launch_failed};

using Action = std::function<void(Driver&)>;

/// Runs the body of a driver call under the driver's lock, and turns a Fault into its status. `if_injected`
/// is what the call still does when PERCH_SIM_FAIL fails it.
Status call(const char* name, Rules rules, const Action& body, const Action& if_injected = {});

/// For cuInit.
void mark_initialised();

} // namespace perch::sim
