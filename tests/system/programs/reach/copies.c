// memset, memcpy and memmove, and whole structs and vectors.
#include "../../cases/case.h"

enum { height = 40, width = 37, count = height * width };

KERNEL void cleared_rows(int n, int m, double* c, const double* a, const double* b) {
  for (int i = 0; i < n; i++) {
    memset(&c[i * m], 0, m * sizeof(double));
    for (int k = 0; k < m; k++)
      for (int j = 0; j < m; j++)
        c[i * m + j] += a[i * m + k] * b[k * m + j];
  }
}

KERNEL void cropped(size_t n, size_t m, size_t pitch, float* to, const float* from) {
  for (size_t i = 0; i < n; i++)
    memcpy(to + i * m, from + (n - 1 - i) * pitch + 2, sizeof *to * m);
}

KERNEL void blit(int rows, int bytes, unsigned char* to, int to_pitch, const unsigned char* from, int pitch) {
  while (rows--) {
    memcpy(to, from, bytes);
    to += to_pitch;
    from += pitch;
  }
}

KERNEL void triangle(int n, int a[][width]) {
  for (int i = 0; i < n; i++)
    memset(a[i], i, i * sizeof(int));
}

KERNEL void whole_rows(int n, double to[][width], double from[][width]) {
  for (int i = 0; i < n; i++) {
    memcpy(to[i], from[i], sizeof to[i]);
    to[i][3] *= 0.3;
  }
}

// falls back: assumption failed
KERNEL void time_steps(int steps, int n, int m, double* u, double* next) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        next[i * m + j] = 0.3 * (u[(i - 1) * m + j + 1] + u[(i + 1) * m + j - 1]);
    memcpy(u, next, m * n * sizeof *u);
  }
}

// falls back: assumption failed
KERNEL void cleared_after_a_call(int steps, int n, int m, double* u) {
  for (int t = 0; t < steps; t++) {
    fflush(stdout);
    memset(u, 0, sizeof *u * n * m);
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++)
        u[i * m + j] += i;
  }
}

KERNEL void shifted(int n, int m, float* a, float* b) {
  for (int i = 0; i < n; i++) {
    memmove(&a[i * m + 1], &a[i * m], (m - 1) * sizeof *a);
    memmove(&b[i * m], &b[i * m + 2], (m - 2) * sizeof *b);
  }
}

// falls back: arrays overlap
KERNEL void moved(int n, int m, float* to, const float* from) {
  for (int i = 0; i < n; i++)
    memmove(to + i * m, from + i * m, m * sizeof *to);
}

KERNEL void moved_within(int n, int m, int to, int from, char a[][width]) {
  for (int i = 0; i < n; i++)
    memmove(a[i] + to, a[i] + from, m);
}

typedef struct {
  float x, y, z;
} Vec3;

HELPER Vec3 scaled(Vec3 v, float s) {
  return (Vec3){v.x * s, v.y * s, v.z * s};
}

HELPER Vec3 sum(Vec3 a, Vec3 b) {
  a.x += b.x, a.y += b.y, a.z += b.z;
  return a;
}

KERNEL void small_structs(int n, Vec3* p, const Vec3* v, Vec3 wind) {
  for (int i = 0; i < n; i++)
    p[i] = sum(p[i], scaled(sum(v[i], wind), 0.1F));
}

typedef struct {
  double position[3], mass;
  int kind;
  char alive;
} Body;

HELPER Body heavier(Body body) {
  body.mass += body.position[1];
  return body;
}

KERNEL void large_structs(int n, Body* to, const Body* from) {
  for (int i = 0; i < n; i++)
    to[i] = heavier(from[n - 1 - i]);
}

typedef struct {
  unsigned char r, g, b;
} Pixel;

KERNEL void pixels(int w, int h, Pixel* to, const Pixel* from) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      Pixel p = from[y * w + x];
      to[x * h + y] = p.g > 100 ? p : (Pixel){p.b, 0, p.r};
    }
}

typedef float Float4 __attribute__((vector_size(16)));

KERNEL void small_vectors(int n, Float4* y, const Float4* x, Float4 a) {
  for (int i = 0; i < n; i++)
    y[i] = a * x[i] + __builtin_shufflevector(y[i], y[i], 3, 2, 1, 0);
}

int main(void) {
  double *a = random_doubles(count), *b = random_doubles(count), *c = random_doubles(count);
  cleared_rows(height, width, c, a, b);
  whole_rows(height - 1, (void*)a, (void*)c);
  time_steps(9, height, width, a, b);
  time_steps(2, -height, -3, a, c);
  cleared_after_a_call(2, height / 2, width, c);
  cleared_after_a_call(2, -5, -width, c);
  PRINT(a, count);
  PRINT(c, count);

  float *x = random_floats(count), *y = random_floats(count);
  cropped(height, width - 4, width, x, y);
  shifted(height, width, x, y);
  moved(height / 2, width, x, y);
  moved(height - 1, width, x + 5, x);
  moved(height - 1, width, y, y + 5);
  small_structs(count / 3, (Vec3*)x, (Vec3*)y, (Vec3){0.3F, -0.7F, 0.1F});
  small_vectors(count / 4, (Float4*)y, (Float4*)x, (Float4){0.3F, -0.7F, 0.1F, 3});
  PRINT(x, count);
  PRINT(y, count);

  unsigned char *to = random_bytes(4 * count), *from = random_bytes(4 * count);
  triangle(width, (void*)to);
  blit(height, width, to + 1, width + 3, from, 2 * width);
  blit(height, 0, to, width, from, width);
  moved_within(height, 30, 5, 2, (void*)from);
  moved_within(height, 30, 1, 7, (void*)from);
  PRINT(to, 4 * count);
  pixels(width, height, (Pixel*)to, (Pixel*)from);
  PRINT(to, 4 * count);

  large_structs(count / 5, (Body*)a, (Body*)b);
  PRINT(a, count);
}
