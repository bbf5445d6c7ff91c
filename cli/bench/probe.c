/* perch-probe MODULE INSTANCES: a host that times libperch for `perch bench cache`.
 *
 * It gets that many instances of the module, one after the other, and prints a line for each: the nanoseconds
 * on the clock and of processor time until it had a function, and the report's `artifact` and `source`. The
 * first includes perch_open. Nothing is called, so any address serves for the module's imports. */
#include "perch/perch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long long now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void* any_address(void* context, const char* name) {
  (void)name;
  return context;
}

static void require(int holds, const char* cause) {
  if (!holds) {
    fprintf(stderr, "%s\n", cause ? cause : perch_last_error());
    exit(1);
  }
}

static char* read_module(const char* path, size_t* size) {
  FILE* const file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, "cannot open the module");
  *size = (size_t)ftell(file);
  char* const bytes = malloc(*size + 1);
  require(bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, *size, file) == *size,
          "cannot read the module");
  fclose(file);
  return bytes;
}

/* `opening` ends with the quote before the value. */
static void print_field(const char* report, const char* opening) {
  const char* const found = strstr(report, opening);
  require(found != NULL, "the report is incomplete");
  const char* const value = found + strlen(opening);
  printf(" %.*s", (int)strcspn(value, "\""), value);
}

int main(int argc, char** argv) {
  require(argc == 3, "usage: perch-probe MODULE INSTANCES");
  size_t size = 0;
  char* const ir = read_module(argv[1], &size);
  const perch_module_options options = {.size = sizeof options, .resolve = any_address, .context = ir};
  perch_client* client = NULL;
  for (long left = strtol(argv[2], NULL, 10); left > 0; --left) {
    const long long cpu_start = now(CLOCK_PROCESS_CPUTIME_ID);
    const long long start = now(CLOCK_MONOTONIC);
    perch_module* module = NULL;
    perch_function function = NULL;
    require(client || perch_open(NULL, &client) == PERCH_OK, NULL);
    require(perch_submit(client, ir, size, &options, &module) == PERCH_OK, NULL);
    require(perch_wait(module, PERCH_FOREVER) == PERCH_OK, NULL);
    if (perch_function_count(module) > 0)
      require(perch_lookup(module, perch_function_name(module, 0), &function) == PERCH_OK, NULL);
    const long long elapsed = now(CLOCK_MONOTONIC) - start;
    printf("%lld %lld", elapsed, now(CLOCK_PROCESS_CPUTIME_ID) - cpu_start);

    char* report = NULL;
    require(perch_report(module, &report) == PERCH_OK, NULL);
    print_field(report, "\"artifact\": \"");
    print_field(report, "\"source\": \"");
    printf("\n");
    perch_free(report);
  }
  perch_close(client);
  free(ir);
  return 0;
}
