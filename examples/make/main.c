/* Draws rings, blurs them, and measures their edges. */
#include "image.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  const long size = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
  if (size < 5 || size > 20000) {
    fprintf(stderr, "usage: edges [SIZE], with a size from 5 to 20000\n");
    return EXIT_FAILURE;
  }
  struct Image rings = new_image(size, size);
  struct Image blurred = new_image(size, size);
  struct Image edges = new_image(size, size);

  for (long y = 0; y < size; y++)
    for (long x = 0; x < size; x++)
      rings.pixels[y * size + x] = (x * x + y * y) / 256 % 2;
  blur(&rings, &blurred);
  find_edges(&blurred, &edges);

  double total = 0;
  for (long i = 0; i < size * size; i++)
    total += edges.pixels[i];
  printf("total edge strength %.17g\n", total);

  free_image(&rings);
  free_image(&blurred);
  free_image(&edges);
}
