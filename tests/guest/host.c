#include "tests/guest/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

perch_client* client;
char ir[1 << 16];
size_t ir_size;
void (*visitor)(void);

void require(int holds, const char* text, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s (libperch's last error: %s)\n", line, text, perch_last_error());
    _exit(1);
  }
}

static void visit_host(void) {
  if (visitor)
    visitor();
}

static void* resolve(void* context, const char* name) {
  (void)context;
  return strcmp(name, "visit_host") == 0 ? (void*)visit_host : NULL;
}

void start(const char* path) {
  FILE* const file = fopen(path, "rb");
  REQUIRE(file && (ir_size = fread(ir, 1, sizeof ir - 1, file)) > 0 && fclose(file) == 0);
  REQUIRE(perch_open(NULL, &client) == PERCH_OK);
}

perch_module* submit(void) {
  const perch_module_options options = {.size = sizeof options, .resolve = resolve};
  perch_module* module = NULL;
  REQUIRE(perch_submit(client, ir, ir_size, &options, &module) == PERCH_OK);
  return module;
}

perch_function await_kernel(perch_module* module) {
  perch_function kernel = NULL;
  REQUIRE(perch_wait(module, PERCH_FOREVER) == PERCH_OK &&
          perch_lookup(module, "kernel", &kernel) == PERCH_OK);
  return kernel;
}

int is_right(perch_function kernel, long n) {
  double from[n]; /* On the stack, so that a longjmp leaks nothing. */
  double to[n];
  for (long i = 0; i < n; ++i)
    from[i] = (double)i;
  ((Kernel*)kernel)(n, to, from);
  for (long i = 0; i < n; ++i)
    if (to[i] != 2 * from[i] + 1)
      return 0;
  return 1;
}

int reports(perch_module* module, const char* text) {
  char* json = NULL;
  REQUIRE(perch_report(module, &json) == PERCH_OK);
  const int found = strstr(json, text) != NULL;
  perch_free(json);
  return found;
}

int has_artifact(void) {
  FILE* const maps = fopen("/proc/self/maps", "r");
  char line[4096];
  int found = 0;
  while (!found && fgets(line, sizeof line, maps))
    found = strstr(line, "perch-artifact") != NULL;
  fclose(maps);
  return found;
}
