// Static and thread-local objects, std::call_once, and an exception thrown through a function with a loop.
#include <cstdio>
#include <mutex>
#include <stdexcept>
#include <thread>

struct Noisy {
  const char* name;
  explicit Noisy(const char* name) : name(name) { std::printf("make %s\n", name); }
  ~Noisy() { std::printf("drop %s\n", name); }
};

static const Noisy global("global");

static void count_to(int limit) {
  const Noisy local("local");
  for (int i = 0; i < 10; i++)
    if (i == limit)
      throw std::runtime_error("too far");
}

int main() {
  static std::once_flag once;
  for (int i = 0; i < 2; i++)
    std::thread([] {
      thread_local const Noisy own("own");
      std::call_once(once, [] { std::puts("once"); });
    }).join();
  try {
    count_to(4);
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
}
