// Functions with loops, whose arguments and results travel in every way. main holds no loop, so it stays the
// host's, and each call goes through the jump at the start of the function.
#include <stdarg.h>
#include <stdio.h>

enum { n = 256 };
static long data[n];

struct Big {
  long values[6];
};

static struct Big by_value(struct Big big, double scale) {
  const long step = big.values[5] * (long)scale;
  for (long i = 0; i < n; i++)
    data[i] += step * i;
  big.values[0] = data[n - 1];
  return big;
}

static void variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  const long step = (long)va_arg(list, double) + va_arg(list, long) + count;
  va_end(list);
  for (long i = 0; i < n; i++)
    data[i] += step * i;
}

__attribute__((ms_abi)) static void other_convention(long a, double b, long c, long d, long e, long f) {
  const long step = a + 2 * (long)b + 3 * c + 4 * d + 5 * e + 6 * f;
  for (long i = 0; i < n; i++)
    data[i] += step * i;
}

__attribute__((const)) static long no_memory(long step) {
  long local[n];
  for (long i = 0; i < n; i++)
    local[i] = step * i;
  return local[step];
}

static long labels(long count) {
  static void* const next[] = {&&done, &&again};
  long sum = 0;
again:
  sum += count--;
  goto* next[count > 0];
done:
  return sum;
}

int main(void) {
  const struct Big big = {{1, 2, 3, 4, 5, 6}};
  const struct Big result = by_value(big, 2);
  variadic(2, 3.0, 4L);
  other_convention(1, 2, 3, 4, 5, 6);
  printf("%ld %ld %ld %ld %ld\n", big.values[0], result.values[0], data[100], no_memory(9), labels(10));
}
