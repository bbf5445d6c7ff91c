// A loop of each kind that `perch explain` tells apart. The tests find them by their comments.
#include <stdio.h>

void product(int n, double c[n][n], double a[n][n]) {
  for (int i = 0; i < n; i++)     // rows
    for (int j = 0; j < n; j++)   // columns
      for (int k = 0; k < n; k++) // terms
        c[i][j] += a[i][k] * a[k][j];
}

void chatty(int n, const int* a) {
  for (int i = 0; i < n; i++) // prints
    printf("%d\n", a[i]);
}

void recurrence(int n, double* a) {
  for (int i = 1; i < n; i++) // carried
    a[i] = a[i - 1] / 3 + 1;
}

void scatter(int n, double* a, const int* where) {
  for (int i = 0; i < n; i++) // indirect
    a[where[i]] /= 3;
}
