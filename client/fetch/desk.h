// One thread, the clerk, serves all the modules that are pending, and never waits for any one of them.
//
// Only the host's own code may block, which must delay no other module. So the clerk leaves the desk for each
// call of the host. If other jobs are open then, a second thread stands by, and takes over should the call
// last. Whichever of the two is left without the desk ends.
#pragma once

#include "client/fetch/job.h"

namespace perch {

struct Desk;

/// A courier is a process of some 15 MB, and a host may submit thousands of modules at once. This is twice
/// the compiles that a daemon runs by default, so it is never left idle.
inline constexpr std::uint32_t most_couriers = 16;

/// False if no thread could be started, and then the job is dropped.
bool hand_in(Job job);

/// Says that a job's `released` has been set.
void note_release();

/// Around a call of the host. It does nothing on any thread but the clerk.
class Absence {
public:
  Absence() noexcept;
  Absence(const Absence&) = delete;
  Absence& operator=(const Absence&) = delete;
  ~Absence();

private:
  Desk* left_;
};

} // namespace perch
