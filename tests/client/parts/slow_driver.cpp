// The simulator, but with a cuInit that takes its time and, like the real one, registers an exit handler on
// the way. dlsym finds every other function in the simulator, on which this library depends.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace {

std::atomic<bool> inside = false;
std::atomic<int> patience = 10'000; // Milliseconds.

} // namespace

#pragma GCC visibility push(default)
extern "C" {

bool slow_driver_is_inside() {
  return inside;
}

void slow_driver_finish_in(int milliseconds) {
  patience = milliseconds;
}

int cuInit(unsigned flags) {
  std::atexit([] {
    if (inside)
      std::abort();
  });
  inside = true;
  while (patience-- > 0)
    usleep(1000);
  inside = false;
  return reinterpret_cast<int (*)(unsigned)>(dlsym(RTLD_NEXT, "cuInit"))(flags);
}
}
#pragma GCC visibility pop
