// Takes sizes from its arguments, or with none from standard input, and runs its nest once for each.
// "fail", "crash" and "hang" do what they say.
#include "../cases/case.h"

KERNEL void kernel(long n, double (*restrict a)[n], double (*restrict b)[n]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      b[i][j] = a[j][i] * 0.375 + (double)n;
}

static void obey(const char* word) {
  if (strcmp(word, "fail") == 0) {
    fputs("told to fail\n", stderr);
    exit(3);
  }
  if (strcmp(word, "crash") == 0)
    abort();
  if (strcmp(word, "hang") == 0)
    sleep(100);
  long n = strtol(word, NULL, 10);
  if (n <= 0)
    return;
  double* a = random_doubles(n * n);
  double* b = random_doubles(n * n);
  kernel(n, (void*)a, (void*)b);
  PRINT(b, n * n);
  fflush(stdout);
  free(a);
  free(b);
}

int main(int argc, char** argv) {
  for (int k = 1; k < argc; k++)
    obey(argv[k]);
  char word[32];
  while (argc == 1 && scanf("%31s", word) == 1)
    obey(word);
  return 0;
}
