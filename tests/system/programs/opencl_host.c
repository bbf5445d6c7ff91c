// opencl_host MODULE SCENARIO calls the replacement of marked.c's kernel, and checks every result against the
// original's. It ends with status 0, or names the line of the first thing that is wrong.
#define KERNEL_ONLY
#include "marked.c" // NOLINT(bugprone-suspicious-include)

#include <perch/perch.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                                   \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, perch_last_error()), exit(1)))

static char ir[1 << 16];
static size_t ir_size;
static perch_client* client;
static perch_module* module;
static __typeof__(&kernel) replacement;

static void open_module(const perch_options* options) {
  const char* const names[] = {"kernel"};
  const perch_module_options own = {.size = sizeof own, .entry_points = names, .entry_point_count = 1};
  perch_function found = NULL;
  REQUIRE(perch_open(options, &client) == PERCH_OK &&
          perch_submit(client, ir, ir_size, &own, &module) == PERCH_OK &&
          perch_wait(module, PERCH_FOREVER) == PERCH_OK &&
          perch_lookup(module, "kernel", &found) == PERCH_OK);
  replacement = (__typeof__(replacement))found;
}

static void call_and_compare(long n, bool kept) {
  double arrays[2][2][count];
  for (int i = 0; i < count; i++) {
    arrays[0][0][i] = arrays[1][0][i] = i * 37 % 400 + (double)n;
    arrays[0][1][i] = arrays[1][1][i] = -i;
  }
  REQUIRE(!kept || perch_keep(client, arrays[0], sizeof arrays[0]) == PERCH_OK);
  for (int call = 0; call < (kept ? 3 : 1); call++) {
    replacement(n, arrays[0][0], arrays[0][1]);
    kernel(n, arrays[1][0], arrays[1][1]);
  }
  REQUIRE(!kept || perch_unkeep(arrays[0]) == PERCH_OK);
  for (int i = 0; i < count; i++)
    REQUIRE(arrays[0][0][i] == arrays[1][0][i] && arrays[0][1][i] == arrays[1][1][i]);
}

static void call(void) {
  call_and_compare(count, false);
}

static void* call_often(void* largest) {
  for (long part = 1; part <= 20; part++)
    call_and_compare(*(long*)largest * part / 20, false);
  return NULL;
}

static void call_from_threads(long size) {
  long sizes[] = {size, size - 21, size - 42, size - 63};
  pthread_t threads[4];
  for (int t = 0; t < 4; t++)
    REQUIRE(pthread_create(&threads[t], NULL, call_often, &sizes[t]) == 0);
  for (int t = 0; t < 4; t++)
    pthread_join(threads[t], NULL);
}

static bool report_has(const char* text) {
  char* report = NULL;
  REQUIRE(perch_report(module, &report) == PERCH_OK);
  const bool found = strstr(report, text) != NULL;
  perch_free(report);
  return found;
}

static void call_in_a_child(void) {
  if (fork() == 0) {
    call();
    REQUIRE(report_has("forked child"));
    exit(0);
  }
  int status = -1;
  REQUIRE(wait(&status) > 0 && status == 0);
}

static void call_until_held(const char* hold) {
  char mark[4096];
  snprintf(mark, sizeof mark, "%s.held", getenv(hold));
  call();
  while (access(mark, F_OK) != 0)
    usleep(10000);
}

static void release(const char* hold) {
  close(creat(getenv(hold), 0600));
}

/// The dynamic loader may be halfway through a vendor's library, so the child must not load an artifact.
static void fork_while_starting(void) {
  call_until_held("SHIM_HOLD_START");
  if (fork() == 0) {
    perch_options* options = perch_options_new();
    perch_options_set(options, "exact-math", "1");
    REQUIRE(perch_open(options, &client) == PERCH_OK &&
            perch_submit(client, ir, ir_size, NULL, &module) == PERCH_OK);
    REQUIRE(perch_wait(module, PERCH_FOREVER) != PERCH_OK && strstr(perch_last_error(), "loader was busy"));
    _exit(0);
  }
  int status = -1;
  REQUIRE(wait(&status) > 0 && status == 0);
  release("SHIM_HOLD_START");
}

/// The calls here would never end if they waited for the build.
static void call_while_building(void) {
  call_until_held("SHIM_HOLD_BUILD");
  call();
  call_in_a_child();
}

/// Each round has a client whose options differ, and so a device of its own that starts from nothing. A cache
/// of a few bytes holds no binary. It prints each call that failed, and writes N.json.
static void fail_each_call(long cache_bytes, long first, const char* last_call) {
  void* shim = dlopen(getenv("PERCH_OPENCL_LIBRARY"), RTLD_NOW);
  void (*fail)(long) = dlsym(shim, "shim_fail");
  const char* (*failed_call)(void) = dlsym(shim, "shim_failed_call");
  long (*live_objects)(void) = dlsym(shim, "shim_live_objects");
  for (long n = first;; n++) {
    char text[32];
    perch_options* options = perch_options_new();
    snprintf(text, sizeof text, "%ld", cache_bytes + n);
    perch_options_set(options, "opencl-cache", text);
    snprintf(text, sizeof text, "%ld.json", n);
    perch_options_set(options, "report", text);
    fail(n);
    open_module(options);
    perch_options_free(options);
    call_and_compare(count / 8, false);
    call_and_compare(count / 8, false);
    perch_unload(module);
    perch_close(client);
    // The thread that loaded the kernels may be the last to let go of them.
    for (int tries = 0; tries < 1000 && live_objects() != 0; tries++)
      usleep(10000);
    if (!failed_call())
      return;
    printf("%ld %s\n", n, failed_call());
    REQUIRE(live_objects() == 0);
    if (strcmp(failed_call(), last_call) == 0)
      return;
  }
}

int main(int argc, char** argv) {
  FILE* file = argc >= 3 ? fopen(argv[1], "rb") : NULL;
  REQUIRE(file);
  ir_size = fread(ir, 1, sizeof ir, file);
  fclose(file);
  const char* const scenario = argv[2];
  if (strcmp(scenario, "faults") == 0) {
    fail_each_call(strtol(argv[3], NULL, 10), strtol(argv[4], NULL, 10), argv[5]);
    return 0;
  }
  open_module(NULL);
  if (strcmp(scenario, "threads") == 0) {
    call_from_threads(strtol(argv[3], NULL, 10));
  } else if (strcmp(scenario, "kept") == 0) {
    call_and_compare(count, true);
  } else if (strcmp(scenario, "no children") == 0) {
    call();
    signal(SIGCHLD, SIG_IGN);
    call();
  } else if (strcmp(scenario, "fork") == 0) {
    call();
    call_in_a_child();
    call();
  } else if (strcmp(scenario, "slow start") == 0) {
    fork_while_starting();
  } else if (strcmp(scenario, "slow build") == 0) {
    call_while_building();
    release("SHIM_HOLD_BUILD");
    while (!report_has("\"image\""))
      usleep(10000);
    call();
  } else if (strcmp(scenario, "exit") == 0) {
    call_while_building();
    release("SHIM_HOLD_BUILD");
    usleep(20000); // Into the compiler.
  } else {
    for (long calls = strtol(scenario, NULL, 10); calls > 0; calls--)
      call();
  }
  return 0;
}
