// A small image pipeline in plain C, with nothing in it about Perch or GPUs.
//
//   clang-22 -O2 -Xclang -disable-llvm-passes -gline-tables-only -S -emit-llvm frames.c
//   perch run frames.ll [SIZE [FRAMES [MILLISECONDS]]]
//
// It makes one frame every MILLISECONDS and prints the time that each took, so a swap in mid-run shows.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Rings that move outwards with time.
static void draw(long n, long frame, float image[n][n]) {
  for (long y = 0; y < n; y++)
    for (long x = 0; x < n; x++)
      image[y][x] = (float)((x * x + y * y + 37 * frame) % 256);
}

// A stencil inside a time loop: the passes run in order, the pixels of each in parallel.
static void blur(long n, long passes, float image[n][n], float spare[n][n]) {
  for (long pass = 0; pass < passes; pass++) {
    for (long y = 1; y < n - 1; y++)
      for (long x = 1; x < n - 1; x++)
        spare[y][x] = (image[y - 1][x] + image[y + 1][x] + image[y][x - 1] + image[y][x + 1]) / 4;
    for (long y = 1; y < n - 1; y++)
      for (long x = 1; x < n - 1; x++)
        image[y][x] = spare[y][x];
  }
}

// A matrix product: how much each row is like each column.
static void correlate(long n, float image[n][n], float likeness[n][n]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      likeness[i][j] = 0;
      for (long k = 0; k < n; k++) {
        // Two statements, so that the compiler may not fuse them and every route gives the same bits.
        const float product = image[i][k] * image[k][j];
        likeness[i][j] += product;
      }
    }
}

// Each step needs the one before, so this loop stays on the CPU. `perch explain` says so.
static uint64_t fold(uint64_t hash, const unsigned char* bytes, size_t count) {
  for (size_t i = 0; i < count; i++)
    hash = hash * 31 + bytes[i];
  return hash;
}

static double now_in_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void rest(double milliseconds) {
  const long nanoseconds = milliseconds > 0 ? (long)(milliseconds * 1e6) : 0;
  nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
}

int main(int argc, char** argv) {
  const long n = argc > 1 ? strtol(argv[1], NULL, 10) : 384;
  const long frames = argc > 2 ? strtol(argv[2], NULL, 10) : 12;
  const long period = argc > 3 ? strtol(argv[3], NULL, 10) : 400;
  const size_t bytes = (size_t)n * (size_t)n * sizeof(float);
  char* memory = n > 0 && n <= 65536 ? malloc(3 * bytes) : NULL;
  if (memory == NULL) {
    fprintf(stderr, "frames: SIZE must be at least 1, and small enough for memory\n");
    return 1;
  }
  void *image = memory, *spare = memory + bytes, *likeness = memory + 2 * bytes;

  uint64_t checksum = 0;
  for (long frame = 1; frame <= frames; frame++) {
    const double start = now_in_milliseconds();
    draw(n, frame, image);
    blur(n, 16, image, spare);
    correlate(n, image, likeness);
    const double spent = now_in_milliseconds() - start;
    printf("frame %2ld  %8.1f ms\n", frame, spent);
    fflush(stdout);
    checksum = fold(checksum, likeness, bytes);
    rest((double)period - spent);
  }
  printf("checksum %016llx\n", (unsigned long long)checksum);
  free(memory);
  return 0;
}
