#include "image.h"

static float at(const struct Image* image, int x, int y) {
  return image->pixels[y * image->width + x];
}

void blur(const struct Image* from, struct Image* to) {
  for (int y = 2; y < from->height - 2; y++)
    for (int x = 2; x < from->width - 2; x++) {
      float sum = 0;
      for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
          sum += at(from, x + dx, y + dy);
      to->pixels[y * to->width + x] = sum / 25;
    }
}

void find_edges(const struct Image* from, struct Image* to) {
  for (int y = 1; y < from->height - 1; y++)
    for (int x = 1; x < from->width - 1; x++) {
      const float across = at(from, x + 1, y) - at(from, x - 1, y);
      const float down = at(from, x, y + 1) - at(from, x, y - 1);
      to->pixels[y * to->width + x] = across * across + down * down;
    }
}
