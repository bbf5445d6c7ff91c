// expect: right
// Values pass from one iteration to the next: a delay, a floating-point sum, and a conditional cursor.
#include "case.h"

KERNEL float kernel(int n, float* delayed, float* packed, const float* x) {
  float previous = 9, sum = 0;
  int cursor = 0;
  for (int i = 0; i < n; i++) {
    delayed[i] = previous;
    previous = x[i];
  }
  for (int i = 0; i < n; i++)
    sum += x[i];
  for (int i = 0; i < n; i++)
    if (x[i] > 0)
      packed[cursor++] = x[i];
  return sum + (float)cursor;
}

int main(void) {
  float *delayed = random_floats(500), *packed = random_floats(500);
  printf("%a\n", kernel(500, delayed, packed, random_floats(500)));
  PRINT(delayed, 500);
  PRINT(packed, 500);
}
