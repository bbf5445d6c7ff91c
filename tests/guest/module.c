/* The module that these hosts submit. */
void visit_host(void);

void kernel(long n, double* restrict to, const double* restrict from) {
  visit_host();
  for (long i = 0; i < n; ++i)
    to[i] = 2 * from[i] + 1;
}
