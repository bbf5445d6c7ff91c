// What the kernels and their host agree on.
#pragma once

enum { side = 16, taps = 3, weight_bits = 4 };

struct Picture {
  int width;
  int height;
  unsigned char* pixels;
};
