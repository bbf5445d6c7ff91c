// Two kernels, a mask, and arrays that cross both ways. As a program, it shows what the process is like after
// a call.
#include <fenv.h>
#include <signal.h>
#include <stdio.h>

enum { count = 20000 };

__attribute__((noinline)) void kernel(long n, double* values, double* large) {
  for (long i = 0; i < n; i++)
    values[i] = values[i] * 0.5 + 3;
  for (long i = 0; i < n; i++)
    if (values[n - 1 - i] > 100)
      large[i] = values[n - 1 - i];
}

#ifndef KERNEL_ONLY
static void show_process(void) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    putchar(action.sa_handler == SIG_DFL ? '.' : action.sa_handler == SIG_IGN ? 'i' : 'H');
  }
  printf(" %x %d\n", __builtin_ia32_stmxcsr() & ~0x3fU, fegetround());
}

int main(void) {
  static double values[count], large[count];
  for (volatile int i = 0; i < count; i++)
    values[i] = i;
  show_process();
  kernel(count, values, large);
  show_process();
  printf("%g %g %g\n", values[count - 1], large[0], large[count - 1]);
  return 0;
}
#endif
