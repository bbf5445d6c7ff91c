// expect: offload
// The nest fills an array on its function's stack, which sequential code then reads.
#include "case.h"

KERNEL double kernel(int pick, const double* x) {
  double squares[300];
  for (int i = 0; i < 300; i++)
    squares[i] = x[i] * x[i];
  PRINT(squares, 300);
  return squares[pick];
}

int main(void) {
  printf("%a\n", kernel(211, random_doubles(300)));
}
