// expect: offload
// Helpers take and return structs, and the nest's own function takes one in memory.
#include "case.h"

struct Complex {
  double re, im;
};
struct Settings {
  struct Complex turn, shift;
  int count;
};

static struct Complex multiply(struct Complex a, struct Complex b) {
  return (struct Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

KERNEL void kernel(struct Settings settings, struct Complex* z) {
  for (int i = 0; i < settings.count; i++) {
    z[i] = multiply(z[i], settings.turn);
    z[i].im += settings.shift.im;
  }
}

int main(void) {
  double* z = random_doubles(2 * 180);
  kernel((struct Settings){{0.6, 0.8}, {0, 0.1}, 180}, (void*)z);
  PRINT(z, 2 * 180);
}
