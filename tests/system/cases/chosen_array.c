// expect: right
// Data chooses which array is read and which is written.
#include "case.h"

KERNEL void kernel(int n, double* left, double* right, const int* side) {
  for (int i = 0; i < n; i++)
    *(side[i] > 0 ? &left[i] : &right[i]) = (side[i] & 1 ? left : right)[i] + 1;
}

int main(void) {
  double *left = random_doubles(300), *right = random_doubles(300);
  kernel(300, left, right, random_ints(300));
  PRINT(left, 300);
  PRINT(right, 300);
}
