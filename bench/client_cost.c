/* perch-bench-client LIBPERCH MODULE MODE COUNT: what libperch costs a host. client_cost.py runs it.
 *
 * It is written in C and loads libperch itself, so that all that libperch brings with it is counted. MODULE
 * is that of `perch bench module`. Each mode prints one JSON object.
 *
 *   submit     The microseconds of COUNT submits that all miss, and the threads with all of those pending.
 *   footprint  What loading libperch, and a hit on each of COUNT instances, add to the process.
 *   churn      The process before and after COUNT modules are submitted, called and unloaded.
 *   mark       The nanoseconds that perch_enter and perch_leave add to each of COUNT tiny calls. */
#include "perch/perch.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FUNCTIONS(X) X(open) X(submit) X(wait) X(lookup) X(unload) X(enter) X(leave) X(last_error)
#define DECLARE(name) __typeof__(perch_##name)*(name);
#define FIND(name) perch.name = (__typeof__(perch_##name)*)dlsym(library, "perch_" #name);

typedef void Scale(long n, double* to, const double* from);

static struct {
  FUNCTIONS(DECLARE)
} perch;
static perch_client* client;
static char ir[1 << 16];
static size_t ir_size;

static void require(int holds, const char* step) {
  if (!holds) {
    fprintf(stderr, "%s failed: %s\n", step, perch.last_error ? perch.last_error() : "");
    exit(1);
  }
}

static double microseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static long entries_in(const char* path) {
  DIR* const folder = opendir(path);
  long count = 0;
  for (const struct dirent* entry = NULL; (entry = readdir(folder));)
    count += entry->d_name[0] != '.';
  closedir(folder);
  return count;
}

/* The number after `label` in a file, or with no label, how many lines it has. */
static long figure_in(const char* path, const char* label) {
  FILE* const file = fopen(path, "r");
  char line[4096];
  long figure = 0;
  while (fgets(line, sizeof line, file))
    if (!label)
      ++figure;
    else if (strncmp(line, label, strlen(label)) == 0)
      figure = strtol(line + strlen(label), NULL, 10);
  fclose(file);
  return figure;
}

static void print_process(const char* name) {
  const long threads = entries_in("/proc/self/task");
  printf("\"%s\": {\"threads\": %ld, \"resident_kb\": %ld, \"private_kb\": %ld, \"mappings\": %ld, "
         "\"descriptors\": %ld}",
         name, threads, figure_in("/proc/self/smaps_rollup", "Rss:"),
         figure_in("/proc/self/smaps_rollup", "Anonymous:"), figure_in("/proc/self/maps", NULL),
         entries_in("/proc/self/fd"));
}

static void open_client(const char* path) {
  void* const library = dlopen(path, RTLD_NOW);
  require(library != NULL, "dlopen");
  FUNCTIONS(FIND)
  require(perch.open(NULL, &client) == PERCH_OK, "perch_open");
}

static perch_module* instance(perch_function* scale) {
  perch_module* module = NULL;
  require(perch.submit(client, ir, ir_size, NULL, &module) == PERCH_OK &&
              perch.wait(module, PERCH_FOREVER) == PERCH_OK &&
              perch.lookup(module, "scale", scale) == PERCH_OK,
          "getting a function");
  return module;
}

static void time_submits(long count) {
  printf("\"microseconds\": [");
  for (long i = 0; i < count; ++i) {
    const size_t size = ir_size + (size_t)sprintf(ir + ir_size, "; %d %ld\n", getpid(), i);
    perch_module* module = NULL;
    const double start = microseconds();
    require(perch.submit(client, ir, size, NULL, &module) == PERCH_OK, "perch_submit");
    printf("%s%.2f", i > 0 ? ", " : "", microseconds() - start);
    usleep(500); /* The host's own work, in which libperch's thread goes back to sleep. */
  }
  printf("], ");
}

static void churn(long count) {
  for (long i = 0; i < count; ++i) {
    perch_function scale = NULL;
    perch_module* const module = instance(&scale);
    const double from[2] = {(double)i, 1};
    double to[2] = {0};
    ((Scale*)scale)(2, to, from);
    require(to[0] == 2 * from[0] && to[1] == 2, "the call");
    perch.unload(module);
  }
}

static void time_marks(long count) {
  perch_function scale = NULL;
  instance(&scale);
  double value = 0;
  const double start = microseconds();
  for (long i = 0; i < count; ++i)
    ((Scale*)scale)(0, &value, &value);
  const double middle = microseconds();
  for (long i = 0; i < count; ++i) {
    perch_call* call = NULL;
    ((Scale*)perch.enter((const volatile void*)&scale, &call))(0, &value, &value);
    perch.leave(call);
  }
  printf("\"nanoseconds\": %.2f, ", (microseconds() - middle - (middle - start)) * 1e3 / (double)count);
}

int main(int argc, char** argv) {
  require(argc == 5, "reading the arguments");
  FILE* const file = fopen(argv[2], "rb");
  require(file && (ir_size = fread(ir, 1, sizeof ir / 2, file)) > 0 && fclose(file) == 0,
          "reading the module");
  const char* const mode = argv[3];
  const long count = strtol(argv[4], NULL, 10);

  printf("{");
  print_process("bare");
  printf(", ");
  open_client(argv[1]);
  if (strcmp(mode, "submit") == 0) {
    time_submits(count);
  } else if (strcmp(mode, "churn") == 0) {
    churn(100);
    print_process("before");
    printf(", ");
    churn(count);
  } else if (strcmp(mode, "mark") == 0) {
    time_marks(count);
  } else {
    require(strcmp(mode, "footprint") == 0, "reading the mode");
    perch_function scale = NULL;
    for (long i = 0; i < count; ++i)
      instance(&scale);
  }
  print_process("after");
  printf("}\n");
  return 0;
}
