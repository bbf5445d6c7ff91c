// A host that launches the kernels of photo.cu, each with a function for the CPU to fall back on. It prints
// the same with or without a GPU, and on stderr the report, which says where each launch ran.
//
//   perch-example-cuda [--wait] photo.ll
//
// Without --wait it is likely to finish on the CPU before the GPU is ready.
#include "photo.h"

#include <perch/kernels.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { width = 70, height = 50, size = width * height, shades = 8, rounds = 3 };
static const int weights[taps][taps] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};

static void require(perch_status status) {
  if (status < 0) {
    fprintf(stderr, "%s\n", perch_last_error());
    exit(1);
  }
}

static void blur_on_cpu(const perch_launch_options* launch) {
  const struct Picture* from = launch->arguments[0].address;
  unsigned char* to = launch->arguments[1].address;
  for (int y = 0; y < from->height; y++)
    for (int x = 0; x < from->width; x++) {
      int sum = 0;
      for (int v = y - taps / 2; v <= y + taps / 2; v++)
        for (int u = x - taps / 2; u <= x + taps / 2; u++)
          if (u >= 0 && u < from->width && v >= 0 && v < from->height)
            sum += weights[v - y + taps / 2][u - x + taps / 2] * from->pixels[v * from->width + u];
      to[y * from->width + x] = sum >> weight_bits;
    }
}

// It changes the module's variable, as the kernel would.
static void count_on_cpu(const perch_launch_options* launch) {
  perch_module* module = launch->context;
  const unsigned char* pixels = launch->arguments[0].address;
  int* counts = launch->arguments[2].address;
  int brightest = 0;
  require(perch_copy_from_variable(module, "brightest", 0, &brightest, sizeof brightest));
  for (int i = 0; i < size; i++) {
    counts[pixels[i] * shades / 256]++;
    brightest = pixels[i] > brightest ? pixels[i] : brightest;
  }
  require(perch_copy_to_variable(module, "brightest", 0, &brightest, sizeof brightest));
}

static void blur(perch_module* module, uint64_t flags, unsigned char* from, unsigned char* to) {
  const struct Picture picture = {width, height, from};
  const perch_argument arguments[] = {perch_value(&picture, sizeof picture), perch_out(to, size)};
  const perch_argument pixels = perch_in(from, size); // The struct points to them.
  const perch_launch_options launch = {.size = sizeof launch,
                                       .grid = {(width + side - 1) / side, (height + side - 1) / side, 1},
                                       .block = {side, side, 1},
                                       .arguments = arguments,
                                       .argument_count = 2,
                                       .arrays = &pixels,
                                       .array_count = 1,
                                       .fallback = blur_on_cpu,
                                       .flags = flags};
  require(perch_launch(module, "blur<16>", &launch));
}

static void count_shades(perch_module* module, uint64_t flags, const unsigned char* pixels, int* counts) {
  const int sizes[] = {size, shades};
  const perch_argument arguments[] = {perch_in(pixels, size), perch_value(&sizes[0], sizeof(int)),
                                      perch_in_out(counts, shades * sizeof(int)),
                                      perch_value(&sizes[1], sizeof(int))};
  const perch_launch_options launch = {.size = sizeof launch,
                                       .grid = {4, 1, 1},
                                       .block = {128, 1, 1},
                                       .shared_bytes = shades * sizeof(int),
                                       .arguments = arguments,
                                       .argument_count = 4,
                                       .fallback = count_on_cpu,
                                       .context = module,
                                       .flags = flags};
  require(perch_launch(module, "count_shades", &launch));
}

// The file may also be an artifact, from `perch compile --emit artifact`. That needs no daemon.
static perch_module* open_module(perch_client* client, const char* path) {
  static char bytes[1 << 20];
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    perror(path);
    exit(2);
  }
  const size_t length = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  const char* suffix = strrchr(path, '.');
  perch_module* module = NULL;
  require((suffix && strcmp(suffix, ".artifact") == 0 ? perch_load : perch_submit)(client, bytes, length,
                                                                                   NULL, &module));
  return module;
}

int main(int argc, char** argv) {
  const uint64_t flags = argc == 3 && strcmp(argv[1], "--wait") == 0 ? PERCH_LAUNCH_WAIT : 0;
  if (argc != (flags ? 3 : 2)) {
    fprintf(stderr, "usage: perch-example-cuda [--wait] PATH/TO/photo.ll\n");
    return 2;
  }
  perch_client* client = NULL;
  require(perch_open(NULL, &client));
  perch_module* module = open_module(client, argv[argc - 1]);

  // The module may still be pending, which does not matter to these.
  int brightest = 0;
  require(perch_copy_to_variable(module, "weights", 0, weights, sizeof weights));
  require(perch_copy_to_variable(module, "brightest", 0, &brightest, sizeof brightest));

  static unsigned char pictures[2][size];
  for (int i = 0; i < size; i++)
    pictures[0][i] = (i % width * (i / width)) % 251;
  int counts[shades] = {0};
  for (int round = 0; round < rounds; round++) {
    blur(module, flags, pictures[round % 2], pictures[1 - round % 2]);
    count_shades(module, flags, pictures[1 - round % 2], counts);
  }

  require(perch_copy_from_variable(module, "brightest", 0, &brightest, sizeof brightest));
  printf("brightest %d, shades", brightest);
  for (int shade = 0; shade < shades; shade++)
    printf(" %d", counts[shade]);
  printf("\n");

  char* report = NULL;
  if (perch_report(module, &report) == PERCH_OK)
    fputs(report, stderr);
  perch_free(report);
  perch_close(client);
  return 0;
}
