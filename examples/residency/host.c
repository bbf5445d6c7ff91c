// A host that keeps two arrays on the GPU across calls. Each step changes one cell and reads another, and
// only those few bytes cross.
//
//   perch-example-residency heat.ll
//
// The plate is small. Set PERCH_FORCE=1 to send it to the GPU anyway. With no GPU, the program runs
// unchanged.
#include "heat.h"

#include <perch/perch.h>

#include <stdio.h>
#include <stdlib.h>

enum { n = 64, steps = 20, centre = n / 2 * n + n / 2 };
typedef void (*spread_function)(long, const float*, float*);

static void require(perch_status status) {
  if (status < 0) {
    fprintf(stderr, "%s\n", perch_last_error());
    exit(1);
  }
}

static perch_module* submit(perch_client* client, const char* path) {
  static char ir[1 << 16];
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    perror(path);
    exit(2);
  }
  const size_t size = fread(ir, 1, sizeof ir, file);
  fclose(file);
  perch_module* module = NULL;
  require(perch_submit(client, ir, size, NULL, &module));
  return module;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: perch-example-residency PATH/TO/heat.ll\n");
    return 2;
  }
  perch_client* client = NULL;
  require(perch_open(NULL, &client));
  perch_module* module = submit(client, argv[1]);

  // Only a replacement knows about kept memory, so the host keeps none for its own `spread`.
  static float plates[2][n * n];
  spread_function step = spread;
  perch_function replacement = NULL;
  perch_wait(module, PERCH_FOREVER);
  if (perch_lookup(module, "spread", &replacement) == PERCH_OK) {
    step = (spread_function)replacement;
    require(perch_keep(client, plates, sizeof plates));
  }

  for (int t = 0; t < steps; t++) {
    float* from = plates[t % 2];
    float* to = plates[1 - t % 2];
    from[centre] = 100;
    require(perch_changed(&from[centre], sizeof(float)));
    step(n, from, to);
    // This also fails if the call did, so that no stale value is ever used.
    require(perch_fetch(&to[centre + 1], sizeof(float)));
    if (t == steps - 1)
      printf("beside the flame: %.3f\n", to[centre + 1]);
  }

  require(perch_unkeep(plates));
  double heat = 0;
  for (long i = 0; i < (long)n * n; i++)
    heat += plates[steps % 2][i];
  printf("all heat: %.3f\n", heat);

  char* report = NULL;
  if (perch_report(module, &report) == PERCH_OK)
    puts(report);
  perch_free(report);
  perch_close(client);
  return 0;
}
