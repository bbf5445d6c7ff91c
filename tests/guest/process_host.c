/* A host that forks, exits early, changes its environment, or inherits orphans. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "tests/guest/host.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int host_is_running; /* As opposed to waiting in a replacement. */
static atomic_int children_ended;

/* These take the place of the C library's, for every library in the process. */
__attribute__((visibility("default"))) char* getenv(const char* name) {
  if (host_is_running && gettid() != getpid()) {
    fprintf(stderr, "a thread read %s behind the host's back\n", name);
    _exit(1);
  }
  const size_t length = strlen(name);
  for (char** entry = environ; *entry; ++entry)
    if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
      return *entry + length + 1;
  return NULL;
}

__attribute__((visibility("default"))) char* secure_getenv(const char* name) {
  return getenv(name);
}

static void change_environment(void) {
  host_is_running = 1;
  const perch_function kernel = await_kernel(submit());
  for (int i = 0; i < 40; ++i) {
    host_is_running = 0;
    REQUIRE(is_right(kernel, 200000));
    host_is_running = 1;
    REQUIRE(setenv("ANYTHING", i % 2 ? "odd" : "even", 1) == 0);
    usleep(5000);
  }
}

/* The forks fall at every stage of a fetch. Each child gets the module for itself. */
static void fork_often(void) {
  for (int i = 0; i < 20; ++i) {
    perch_module* const module = submit();
    usleep(40 * i);
    const pid_t child = fork();
    if (child == 0) {
      const perch_status inherited = perch_wait(module, PERCH_FOREVER);
      REQUIRE(inherited == PERCH_UNAVAILABLE || is_right(await_kernel(module), 100));
      perch_unload(module);
      REQUIRE(is_right(await_kernel(submit()), 100));
      perch_close(client);
      exit(0);
    }
    int status = 1;
    REQUIRE(is_right(await_kernel(module), 100) && waitpid(child, &status, 0) == child && status == 0);
    perch_unload(module);
  }
}

static void count_child(int signal) {
  (void)signal;
  ++children_ended;
}

/* Ends once its standard input does, so that the test can look at its children. */
static void inherit_orphans(void) {
  REQUIRE(getpid() == 1 || prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  signal(SIGCHLD, count_child);
  REQUIRE(is_right(await_kernel(submit()), 100));
  for (int i = 0; i < 4; ++i) {
    perch_module* module = NULL;
    REQUIRE(perch_submit(client, "not IR", 6, NULL, &module) == PERCH_OK);
    REQUIRE(perch_wait(module, PERCH_FOREVER) == PERCH_REJECTED);
  }
  REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0 && getchar() == EOF);
  REQUIRE(wait(NULL) == -1 && errno == ECHILD && children_ended == 0);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  start(argv[1]);
  if (strcmp(argv[2], "setenv") == 0)
    change_environment();
  else if (strcmp(argv[2], "fork") == 0)
    fork_often();
  else if (strcmp(argv[2], "orphans") == 0)
    inherit_orphans();
  else
    REQUIRE(strcmp(argv[2], "exit") == 0 && perch_wait(submit(), 0) == PERCH_PENDING);
  return 0;
}
