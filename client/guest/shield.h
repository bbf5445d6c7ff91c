// What stands between the host and libperch's C++ at every entry.
#pragma once

#include <pthread.h>
#include <xmmintrin.h>

#include <cerrno>

namespace perch {

/// MXCSR as a process starts: round to nearest, keep subnormals, mask every exception.
inline constexpr unsigned default_mxcsr = 0x1f80;

/// While it lives, the thread cannot be cancelled and arithmetic cannot trap. Afterwards errno and the
/// floating-point state are as they were.
class Shield {
public:
  Shield() {
    _mm_setcsr(default_mxcsr);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
  ~Shield() {
    pthread_setcancelstate(cancel_state_, nullptr);
    _mm_setcsr(mxcsr_);
    errno = errno_;
  }

private:
  int errno_ = errno;
  unsigned mxcsr_ = _mm_getcsr();
  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

/// Runs `work` behind a shield. If it throws, which libperch's own code does only when memory runs out, the
/// answer is that of `recover`, which must not throw.
template <typename Work, typename Recover>
auto shielded(const Work& work, const Recover& recover) noexcept -> decltype(work()) {
  const Shield shield;
  try {
    return work();
  } catch (...) {
    return recover();
  }
}

template <typename Work>
void shielded(const Work& work) noexcept {
  shielded(work, [] {});
}

} // namespace perch
