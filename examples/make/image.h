#pragma once

struct Image {
  int width;
  int height;
  float* pixels;
};

/* All black. Exits if there is no memory. */
struct Image new_image(int width, int height);
void free_image(struct Image* image);

/* Both leave the border of `to` as it is. */
void blur(const struct Image* from, struct Image* to);
void find_edges(const struct Image* from, struct Image* to);
