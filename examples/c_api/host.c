// A host that uses libperch's C API: it submits IR, runs its own code meanwhile, and then swaps a pointer.
//
//   perch-example-c-api blend.ll
//
// One pass over three arrays is not worth a trip to a GPU. Set PERCH_FORCE=1 to send it there anyway.
#include "blend.h"

#include <perch/perch.h>

#include <stdio.h>
#include <string.h>

enum { count = 10000 };
typedef void (*blend_function)(long, const float*, const float*, float*);

// The replacement reads the host's own blend_gain, so it needs the address.
static void* resolve(void* context, const char* name) {
  (void)context;
  return strcmp(name, "blend_gain") == 0 ? &blend_gain : NULL;
}

static void run(const char* label, blend_function function, float gain) {
  static float a[count], b[count], out[count];
  for (long i = 0; i < count; i++) {
    a[i] = (float)i;
    b[i] = 1;
  }
  blend_gain = gain;
  function(count, a, b, out);
  double sum = 0;
  for (long i = 0; i < count; i++)
    sum += out[i];
  printf("%s: gain %g, sum %.0f\n", label, gain, sum);
}

int main(int argc, char** argv) {
  static char ir[1 << 16];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) {
    fprintf(stderr, "usage: perch-example-c-api PATH/TO/blend.ll\n");
    return 2;
  }
  const size_t size = fread(ir, 1, sizeof ir, file);
  fclose(file);

  perch_client* client = NULL;
  perch_module* module = NULL;
  const perch_module_options options = {.size = sizeof options, .name = "blend", .resolve = resolve};
  if (perch_open(NULL, &client) != PERCH_OK ||
      perch_submit(client, ir, size, &options, &module) != PERCH_OK) {
    fprintf(stderr, "%s\n", perch_last_error());
    perch_close(client);
    return 1;
  }

  run("own code", blend, 2);

  // A real host would not wait: it would poll perch_lookup, or set options.on_ready.
  perch_wait(module, PERCH_FOREVER);
  perch_function replacement = NULL;
  const perch_status found = perch_lookup(module, "blend", &replacement);
  if (found < 0)
    fprintf(stderr, "no replacement: %s\n", perch_last_error());
  if (found == PERCH_OK)
    run("replacement", (blend_function)replacement, 3);
  else
    run("own code", blend, 3);

  char* report = NULL;
  if (perch_report(module, &report) == PERCH_OK)
    puts(report);
  perch_free(report);
  perch_close(client);
  return 0;
}
