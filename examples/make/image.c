#include "image.h"

#include <stdio.h>
#include <stdlib.h>

struct Image new_image(int width, int height) {
  struct Image image = {width, height, calloc((size_t)width * height, sizeof(float))};
  if (!image.pixels) {
    perror("new_image");
    exit(EXIT_FAILURE);
  }
  return image;
}

void free_image(struct Image* image) {
  free(image->pixels);
  image->pixels = NULL;
}
