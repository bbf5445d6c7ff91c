// expect: offload
// Children are forked before and after the device is first used, and they are the only children to wait for.
#include "case.h"
#include <sys/wait.h>

KERNEL void kernel(int n, int* a) {
  for (int i = 0; i < n; i++)
    a[i] += i;
}

HELPER void call_in_child(int* a) {
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    kernel(500, a);
    PRINT(a, 500);
    fflush(stdout);
    _exit(3);
  }
  int status = 0;
  pid_t ended = wait(&status);
  printf("own child: %d, status %d\n", ended == child, status);
}

int main(void) {
  int* a = random_ints(500);
  call_in_child(a);
  kernel(500, a);
  call_in_child(a);
  kernel(500, a);
  PRINT(a, 500);
  printf("other children: %d\n", waitpid(-1, NULL, WNOHANG) != -1);
}
