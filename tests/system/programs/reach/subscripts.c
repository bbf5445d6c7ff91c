// Flattened subscripts, in every type of index.
#include "../../cases/case.h"

enum { depth = 5, height = 20, width = 37, count = depth * height * width };

KERNEL void unsigned_rows(unsigned n, unsigned m, float* a, const float* b) {
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++)
      a[i * m + j] += b[j * n + i];
}

KERNEL void unsigned_volume(uint32_t nx, uint32_t ny, uint32_t nz, float* a, const float* b) {
  for (uint32_t z = 1; z < nz - 1; z++)
    for (uint32_t y = 1; y < ny - 1; y++)
      for (uint32_t x = 1; x < nx - 1; x++) {
        uint32_t at = (z * ny + y) * nx + x;
        a[at] = b[at - 1] + b[at + nx] - b[at - nx * ny];
      }
}

KERNEL void unsigned_product(unsigned n, float* c, const float* a, const float* b) {
  for (unsigned i = 0; i < n; ++i)
    for (unsigned j = 0; j < n; ++j)
      for (unsigned k = 0; k < n; ++k)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void unsigned_fixed_rows(unsigned n, float* a) {
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < width; j++)
      a[i * width + j] *= 0.9F;
}

KERNEL void unsigned_channels(unsigned w, unsigned h, unsigned char* rgba) {
  for (unsigned y = 0; y < h; y++)
    for (unsigned x = 0; x < w; x++)
      rgba[4 * w * y + 4 * x + 3] = rgba[4 * (w * y + x)] ^ y;
}

KERNEL void sizes_volume(size_t nx, size_t ny, size_t nz, float* a) {
  for (size_t z = 0; z < nz; z++)
    for (size_t y = 0; y < ny; y++)
      for (size_t x = 0; x < nx; x++)
        a[x + nx * y + nx * ny * z] += (float)(x + y - z);
}

KERNEL void int_counters_unsigned_sizes(unsigned n, unsigned m, float* a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] -= (float)i;
}

KERNEL void size_counters_int_sizes(int n, int m, float* a) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < m; j++)
      a[i * m + j] *= 0.7F;
}

KERNEL void widened_by_hand(unsigned n, unsigned m, float* a, const float* b) {
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++) {
      a[(size_t)i * m + j] += b[j];
      (a + i * m)[j] *= 0.3F;
    }
}

KERNEL void narrowed(size_t n, size_t m, float* a) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < m; j++) {
      int at = i * m + j;
      a[at] += 0.3F;
    }
}

KERNEL void running_index(unsigned n, unsigned m, float* a, const float* b) {
  unsigned at = 0;
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++)
      a[at++] += b[i] * b[j];
}

KERNEL void running_pointer(int n, int m, float* a, const float* b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      *a++ += b[i] * b[j];
}

int global_rows, global_columns;

KERNEL void global_sizes(int n, int* a) {
  for (int i = 0; i < global_rows; i++)
    for (int j = 0; j < n; j++) {
      a[i * global_columns + j] += j;
      a[i * global_columns + j] *= 3;
    }
}

KERNEL void halved(int n, float* a, const float* b) {
  for (int i = 0; i < n; i++)
    a[i] += b[i >> 1] - b[i / 4];
}

KERNEL void upsampled(int n, int m, float* a, const float* b) {
  for (int i = 0; i < 2 * n; i++)
    for (int j = 0; j < 2 * m; j++)
      a[i * 2 * m + j] = b[(i >> 1) * m + (j >> 1)];
}

KERNEL void stepped(int n, int stride, float* a) {
  for (int i = 0; i < n; i += stride)
    a[i] += (float)i;
}

// falls back: assumption failed
KERNEL void stepped_groups(unsigned first, unsigned last, unsigned size, float* a) {
  for (unsigned i = first; i <= last; i += size)
    for (unsigned j = 0; j < 3; j++)
      a[i + j] *= 0.9F;
}

KERNEL void row_walk(int n, int m, float* a) {
  for (int i = 0; i < n; i++)
    for (int k = i * m; k < (i + 1) * m; k++)
      a[k] += (float)i;
}

KERNEL void blocked(int n, int m, float* a, const float* b) {
  const int block = 8;
  for (int ii = 0; ii < n; ii += block)
    for (int jj = 0; jj < m; jj += block)
      for (int i = ii; i < n && i < ii + block; i++)
        for (int j = jj; j < m && j < jj + block; j++)
          a[j * n + i] += b[i * m + j];
}

// falls back: assumption failed
KERNEL void wrapping_rows(unsigned n, unsigned m, unsigned pitch, unsigned start, unsigned char* a) {
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++)
      a[start + i * pitch + j] += i + j + 1;
}

// falls back: assumption failed
KERNEL void wrapping_bytes(unsigned char n, unsigned char m, float* a) {
  for (unsigned char i = 0; i < n; i++)
    for (unsigned char j = 0; j < m; j++)
      a[(unsigned char)(i * m + j)] += (float)i;
}

static void wrap_around(void) {
  const long all = 1L << 32;
  unsigned char* a = (unsigned char*)map_pages(2 * all / page_size());
  wrapping_rows(height, width, width + 3, 11, a);
  // Rows 16 to 19 are rows 0 to 3 again.
  wrapping_rows(height, width, 1U << 28, 0, a);
  // The last element is the last before the wrap, and then the first after it.
  wrapping_rows(4, 64, 1U << 30, (1U << 30) - 64, a);
  wrapping_rows(4, 64, 1U << 30, (1U << 30) - 63, a);
  wrapping_rows(height, width, -64U, 64 * height, a);
  wrapping_rows(height, width, 64, -640U, a);
  PRINT(a, 4096);
  PRINT(a + all - 4096, 8192);
}

int main(void) {
  float *a = random_floats(count), *b = random_floats(count), *c = random_floats(count);
  unsigned_rows(height, width, a, b);
  unsigned_rows(0, -1U, NULL, NULL);
  unsigned_volume(width, height, depth, c, a);
  unsigned_product(height, c, a, b);
  unsigned_fixed_rows(height, c);
  PRINT(c, count);
  sizes_volume(width, height, depth, a);
  int_counters_unsigned_sizes(height, width, a);
  size_counters_int_sizes(height, width, a);
  widened_by_hand(height, width, a, b);
  narrowed(height, width, a);
  running_index(height, width, a, b);
  running_pointer(height, width, a, b);
  halved(count, a, b);
  stepped(count, 7, a);
  stepped(count - 3, count, a);
  stepped_groups(5, count - 10, 9, a);
  stepped_groups(100, 200, -30U, a);
  row_walk(height, width, a);
  blocked(height, width, a, b);
  wrapping_bytes(7, 36, a);
  wrapping_bytes(8, 36, a);
  PRINT(a, count);
  upsampled(height, width, c, a);
  PRINT(c, count);

  int* whole = random_ints(count);
  global_rows = height, global_columns = width;
  global_sizes(width - 2, whole);
  unsigned_channels(width, height, (unsigned char*)whole);
  PRINT(whole, count);
  wrap_around();
}
