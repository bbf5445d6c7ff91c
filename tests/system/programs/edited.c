// The tests edit this as text, and see what is compiled again.
#include <math.h>
#include <stdio.h>

enum { SIDE = 40 };

struct Picture {
  long width;
  double* pixels;
};

static double grid[SIDE][SIDE], sums[SIDE], canvas[SIDE];
double gain = 1.5;

static inline void blend(double* restrict into, const double* restrict from) {
  *into += *from * 0.25;
}

void brighten(struct Picture* picture, const double* restrict light) {
  for (long x = 0; x < picture->width; x++)
    blend(&picture->pixels[x], &light[x]);
}

void fill(int side, double cells[side][side]) {
  for (int row = 0; row < side; row++)
    for (int column = 0; column < side; column++)
      cells[row][column] = sqrt(row * 3 + column) * gain;
  puts("filled");
}

void total(int side) {
  for (int row = 0; row < side; row++) {
    double sum = 0;
    for (int column = 0; column < side; column++)
      sum += grid[row][column];
    sums[row] = sum;
  }
}

void decay(int length, double* samples) {
  for (int t = 1; t < length; t++)
    samples[t] += samples[t - 1] / 2;
}

int main(void) {
  fill(SIDE, grid);
  total(SIDE);
  decay(SIDE, sums);
  brighten(&(struct Picture){SIDE, canvas}, sums);
  for (int i = 0; i < SIDE; i++)
    printf("%a\n", canvas[i]);
  return 0;
}
