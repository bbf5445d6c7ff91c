// The softened gravity of all bodies on each. A body is x, y, z and its mass.
#include "harness.h"

void kernel(int n, const float body[n][4], float pull[n][3]) {
  for (int i = 0; i < n; i++) {
    float x = 0, y = 0, z = 0;
    for (int j = 0; j < n; j++) {
      const float dx = body[j][0] - body[i][0], dy = body[j][1] - body[i][1], dz = body[j][2] - body[i][2];
      const float square = dx * dx + dy * dy + dz * dz + 0.01F;
      const float strength = body[j][3] / (square * sqrtf(square));
      x += strength * dx;
      y += strength * dy;
      z += strength * dz;
    }
    pull[i][0] = x / (float)n;
    pull[i][1] = y / (float)n;
    pull[i][2] = z / (float)n;
  }
}

static long n;
static Array *body, *pull;

static double expected(long index) {
  const long self = index / 3 * 4;
  double sum = 0;
  for (long other = 0; other < 4 * n; other += 4) {
    double offset[3];
    double square = 0.01;
    for (long axis = 0; axis < 3; axis++) {
      offset[axis] = at(body, other + axis) - at(body, self + axis);
      square += offset[axis] * offset[axis];
    }
    sum += at(body, other + 3) * offset[index % 3] / (square * sqrt(square));
  }
  return sum / (double)n;
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){.simulator = {512}, .cpu = {6000}, .gpu = {65536}, .tolerance = 1e-4, .varies = true});
  n = run.sizes[0];
  body = uniform(input(f32, 4 * n), 0, 1);
  pull = output(f32, 3 * n);
  while (next_call())
    CHOSEN(kernel)((int)n, body->data, pull->data);
  return finish(pull, expected);
}
