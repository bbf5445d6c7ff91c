// Nests whose work is known, for `explain`.
void square(int n, double c[n][n], double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[j][k];
}

void triangle(int n, double c[n][n], double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[j][k];
}

void add(long from, long to, double* a, const double* b) {
  for (long i = from; i < to; i++)
    a[i] += b[i];
}

void fixed(float c[][1024], float a[][1024]) {
  for (int i = 0; i < 1024; i++)
    for (int j = 0; j < 1024; j++)
      for (int k = 0; k < 1024; k++)
        c[i][j] += a[i][k] * a[k][j];
}
