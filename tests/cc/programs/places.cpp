// Nests in each kind of place that a linker or an optimiser treats specially. It is compiled twice, the
// second time with -DSECOND.
#include <cstdio>

constexpr int size = 300;

template <typename T>
void shift(long n, T* values, T by) {
  for (long i = 0; i < n; i++)
    values[i] += by;
}

#ifdef SECOND

void shift_elsewhere(long n, long* values) {
  shift(n, values, 2L);
}

#else

void shift_elsewhere(long n, long* values);

long table[size];
static const long squares[] = {0, 1, 4, 9};

static inline void look_up(long n, long* values) {
  for (long i = 0; i < n; i++)
    values[i] += squares[values[i] & 3];
}

[[gnu::pure]] static long total(long n, const long* values) {
  long sum = 0;
  for (long i = 0; i < n; i++)
    sum += values[i];
  return sum;
}

static void before_constructors() {
  shift<long>(size, table, 1);
}
[[gnu::used, gnu::section(".preinit_array")]] static void (*const early)() = before_constructors;

[[gnu::destructor]] static void after_main() {
  shift<long>(size, table, 5);
  std::printf("%ld\n", total(size, table));
}

int main(int argc, char** /*argv*/) {
  const long n = size / argc;
  try {
    for (long i = 0; i < n; i++)
      table[i] *= i;
    shift_elsewhere(n, table);
    look_up(n, table);
    throw total(n, table);
  } catch (long sum) {
    std::printf("%ld\n", sum);
  }
}

#endif
