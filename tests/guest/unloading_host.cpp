// A host that unloads its module while calls are in it, or on their way in or out.
#include "tests/guest/host.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <thread>

namespace {

std::atomic<perch_function> kernel;
perch_module* module = nullptr;

void own_kernel(long n, double* to, const double* from) {
  for (long i = 0; i < n; ++i)
    to[i] = 2 * from[i] + 1;
}

void load() {
  module = submit();
  kernel = await_kernel(module);
}

void unload() {
  kernel = reinterpret_cast<perch_function>(own_kernel);
  perch_unload(module);
}

bool stays_loaded() {
  perch_trim(client);
  return has_artifact();
}

/// libperch's thread may not have let go of the module yet.
bool is_unloaded() {
  for (int tries = 0; tries < 5000 && stays_loaded(); ++tries)
    usleep(2000);
  return !stays_loaded();
}

struct Call {
  perch_call* mark = nullptr;
  perch_function function = perch_enter(&kernel, &mark);
  ~Call() { perch_leave(mark); }
};

void in_callee_on_another_thread() {
  static std::atomic<int> stage = 0;
  visitor = [] {
    stage = 1;
    stage.notify_all();
    stage.wait(1);
  };
  std::thread caller([] { REQUIRE(is_right(Call().function, 100)); });
  stage.wait(0);
  unload();
  REQUIRE(stays_loaded());
  stage = 2;
  stage.notify_all();
  caller.join();
}

void from_its_own_callee() {
  visitor = [] {
    unload();
    REQUIRE(stays_loaded());
  };
  REQUIRE(is_right(Call().function, 100));
}

void before_the_first_instruction() {
  const Call call;
  unload();
  REQUIRE(stays_loaded() && is_right(call.function, 100) && stays_loaded());
}

/// Deeper than there are marks.
void in_deep_recursion() {
  static int depth = 0;
  visitor = [] {
    if (++depth == 3000)
      unload();
    else
      REQUIRE(is_right(Call().function, 2));
    perch_trim(client);
  };
  REQUIRE(is_right(Call().function, 2));
}

void by_an_exception() {
  visitor = [] {
    unload();
    throw 7;
  };
  try {
    is_right(Call().function, 100);
    REQUIRE(false);
  } catch (int thrown) {
    REQUIRE(thrown == 7);
  }
}

void by_longjmp() {
  static std::jmp_buf landing;
  visitor = [] {
    unload();
    std::longjmp(landing, 1);
  };
  const Call call;
  if (setjmp(landing) == 0)
    is_right(call.function, 100);
  REQUIRE(stays_loaded());
}

void across_a_fork() {
  static pid_t child = 0;
  perch_module* const later = submit(); // In a child, a thread that had not let go of the first never would.
  await_kernel(later);
  perch_unload(later);
  visitor = [] {
    child = fork();
    unload();
    REQUIRE(stays_loaded());
  };
  void* const replacement = reinterpret_cast<void*>(kernel.load());
  REQUIRE(is_right(Call().function, 100));
  perch_trim(client);
  if (Dl_info place; child == 0)
    _exit(dladdr(replacement, &place) == 0 ? 0 : 1);
  int status = 1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

void under_constant_calls() {
  std::atomic<long> replaced_calls = 0;
  const auto keep_calling = [&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      const Call call;
      replaced_calls += call.function != reinterpret_cast<perch_function>(own_kernel) ? 1 : 0;
      REQUIRE(is_right(call.function, 8));
      if (i % 64 == 0)
        std::this_thread::yield();
    }
  };
  const std::jthread first(keep_calling);
  const std::jthread second(keep_calling);
  for (int i = 0; i < 200 || replaced_calls < 10'000; ++i) {
    std::this_thread::yield();
    unload();
    load();
  }
  unload();
}

} // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  start(argv[1]);
  for (void (*const scenario)() :
       {in_callee_on_another_thread, from_its_own_callee, before_the_first_instruction, in_deep_recursion,
        by_an_exception, by_longjmp, across_a_fork, under_constant_calls}) {
    visitor = nullptr;
    load();
    scenario();
    REQUIRE(is_unloaded());
  }
  // Without perch_unload, nothing is asked of the host.
  load();
  perch_release(module);
  REQUIRE(stays_loaded() && is_right(kernel, 100));
}
