// Calls each function of kept.c twice over: as a replacement on kept or device memory, and as it is on plain
// memory. `kept_host MODULE kept|mixed|device` ends with status 0, or names the line of the first difference.
#include "kept.c" // NOLINT(bugprone-suspicious-include)

#include <perch/perch.h>

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { n = 256 };
static perch_client* client;
static perch_module* module;
static _Alignas(64) double a[n];
static double expected[n];

#define REQUIRE(condition)                                                                                   \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, perch_last_error()), exit(1)))
#define REPLACED(function) ((__typeof__(&(function)))replacement(#function))
#define DRIVER(call, ...)                                                                                    \
  REQUIRE(((int (*)())dlsym(dlopen(getenv("PERCH_CUDA_LIBRARY"), RTLD_NOW), call))(__VA_ARGS__) == 0)

static perch_function replacement(const char* name) {
  perch_function found = NULL;
  REQUIRE(perch_lookup(module, name, &found) == PERCH_OK);
  return found;
}

static void negate_one(double* values) {
  values[7] = -values[7];
}

/// Leaves the newest data on the device.
static void bump_both(double* data) {
  REPLACED(bump)(n, data);
  bump(n, expected);
}

static void* bump_in_turn(void* argument) {
  _Atomic int* turn = argument;
  while (*turn != 1)
    sched_yield();
  bump_both(a);
  *turn = 2;
  return NULL;
}

static void share_with_a_thread(void) {
  _Atomic int turn = 0;
  pthread_t thread;
  bump(n, expected);
  REQUIRE(pthread_create(&thread, NULL, bump_in_turn, (void*)&turn) == 0);
  const double seen = REPLACED(take_turns)(n, a, &turn);
  REQUIRE(pthread_join(thread, NULL) == 0 && seen == expected[0]);
}

/// In place where rows are aligned, and copied on the device where they are not.
static void multiply_kept_matrices(void) {
  enum { size = 70, room = 5400 };
  static _Alignas(64) double kept[3][room], plain[3][room];
  for (int i = 0; i < 3 * room; i++)
    kept[i / room][i % room] = plain[i / room][i % room] = i % 7;
  REQUIRE(perch_keep(client, kept, sizeof kept) == PERCH_OK);
  for (int odd = 0; odd < 2; odd++) {
    REPLACED(product)(size, 74 + odd, kept[0] + odd, kept[1], kept[2] + odd);
    product(size, 74 + odd, plain[0] + odd, plain[1], plain[2] + odd);
  }
  REQUIRE(perch_unkeep(kept) == PERCH_OK);
  for (int i = 0; i < room; i++)
    REQUIRE(kept[0][i] == plain[0][i]);
}

static void use_kept_memory(bool all_on_gpu) {
  static long counts[8] = {99};
  multiply_kept_matrices();
  REQUIRE(perch_keep(client, a, sizeof a) == PERCH_OK &&
          perch_keep(client, counts, sizeof counts) == PERCH_OK);
  bump_both(a);
  REQUIRE(a[0] == 0);
  REQUIRE(REPLACED(around)(n, a) == around(n, expected));
  REQUIRE(a[0] == (all_on_gpu ? 0 : 2)); // Single accesses bring back no more than they need.

  REPLACED(bump_counts)(8, counts);
  REPLACED(bump_some)(counts, a);
  bump_some(&(long){100}, expected);

  REPLACED(twice)(n - 1, a + 1, a);
  twice(n - 1, expected + 1, expected);
  bump_both(a);
  REQUIRE(REPLACED(then_search)(n, a, expected[9] + 1) == then_search(n, expected, expected[9] + 1));
  REPLACED(then_move)(n, a);
  then_move(n, expected);
  REPLACED(with_callback)(3, n, a, negate_one);
  with_callback(3, n, expected, negate_one);
  share_with_a_thread();
  bump_both(a);
  REQUIRE(perch_unkeep(a) == PERCH_OK && perch_unkeep(counts) == PERCH_OK);
}

/// At this constant size the nest is too small for a GPU, so the specialisation has no kernels.
static void specialise_bump(void) {
  static double other[n];
  for (int call = 0; call < 3; call++)
    REPLACED(bump)(n, other);
  usleep(300000); // For the request to leave.
}

static void use_device_memory(void) {
  void* context = NULL;
  double* data = NULL;
  DRIVER("cuInit", 0);
  DRIVER("cuDevicePrimaryCtxRetain", &context, 0);
  DRIVER("cuCtxPushCurrent_v2", context);
  DRIVER("cuMemAlloc_v2", &data, sizeof a);
  DRIVER("cuMemcpyHtoD_v2", data, a, sizeof a);
  DRIVER("cuCtxSynchronize");
  REQUIRE(perch_keep(client, data, sizeof a) == PERCH_OK);

  bump_both(data);
  REPLACED(bump)(3, data + 1);
  bump(3, expected + 1);
  REPLACED(bump_view)(&(struct View){n, data}, a);
  bump_view(&(struct View){n, expected}, a);
  REQUIRE(perch_check() == PERCH_OK);

  // Each of these stops where the CPU would have faulted.
  REQUIRE(REPLACED(around)(n, data) == 0 && perch_check() == PERCH_DATA_LOST);
  REPLACED(twice)(n - 1, data + 1, data);
  REQUIRE(perch_check() == PERCH_DATA_LOST);
  REPLACED(bump_view)(&(struct View){1L << 50, data}, a);
  REQUIRE(perch_check() == PERCH_DATA_LOST);
  REQUIRE(REPLACED(then_search)(n, data, -1) == 0 && perch_check() == PERCH_DATA_LOST);
  REPLACED(then_move)(n, data);
  REQUIRE(perch_check() == PERCH_DATA_LOST);
  REPLACED(with_callback)(3, n, data, negate_one);
  REQUIRE(perch_check() == PERCH_DATA_LOST);
  for (int first_nests = 0; first_nests < 3; first_nests++)
    bump(n, expected);

  // Calls on other memory go on as ever.
  REQUIRE(REPLACED(then_search)(n, a, 10) == 9 && perch_check() == PERCH_OK);
  if (getenv("PERCH_SPECIALISE"))
    specialise_bump();
  REQUIRE(perch_unkeep(data) == PERCH_OK);
  DRIVER("cuMemcpyDtoH_v2", a, data, sizeof a);
}

int main(int argc, char** argv) {
  static char ir[1 << 16];
  FILE* file = argc == 3 ? fopen(argv[1], "rb") : NULL;
  REQUIRE(file);
  const size_t size = fread(ir, 1, sizeof ir, file);
  fclose(file);
  REQUIRE(perch_open(NULL, &client) == PERCH_OK &&
          perch_submit(client, ir, size, NULL, &module) == PERCH_OK &&
          perch_wait(module, PERCH_FOREVER) == PERCH_OK);
  for (int i = 0; i < n; i++)
    a[i] = expected[i] = i;
  if (strcmp(argv[2], "device") == 0)
    use_device_memory();
  else
    use_kept_memory(strcmp(argv[2], "kept") == 0);
  for (int i = 0; i < n; i++)
    REQUIRE(a[i] == expected[i]);
  perch_close(client);
  return 0;
}
