// expect: offload
// Fields of four types. The tag and the padding are never written.
#include "case.h"

struct Body {
  char tag;
  double position[2];
  float mass;
  short hits;
};

KERNEL void kernel(int n, struct Body* bodies, const double* push) {
  for (int i = 0; i < n; i++) {
    for (int d = 0; d < 2; d++)
      bodies[i].position[d] += push[d] / bodies[i].mass;
    bodies[i].hits = (short)(bodies[i].hits + bodies[i].tag);
  }
}

int main(void) {
  struct Body* bodies = random_bytes(150 * sizeof *bodies);
  for (int i = 0; i < 150; i++) {
    bodies[i].position[0] = random_real();
    bodies[i].position[1] = random_real();
    bodies[i].mass = (float)random_real();
  }
  kernel(150, bodies, random_doubles(2));
  PRINT(bodies, 150);
}
