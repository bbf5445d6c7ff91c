// Calls `kernel` once for each line of input, and once more at exit. A forked child exits in between.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { n = 512 };
static long data[n];
static long calls;
static void (*seen_inside)(void);

static void kernel(void) {
  seen_inside = kernel;
  const long step = ++calls;
  for (long i = 0; i < n; i++)
    data[i] += step * i;
}

static void last_call(void) {
  kernel();
  printf("%ld calls, data %ld, same address %d\n", calls, data[2], seen_inside == kernel);
}

int main(int argc, char** argv) {
  for (char line[16]; fgets(line, sizeof line, stdin) != NULL;) {
    kernel();
    puts("called");
    fflush(stdout);
  }
  if (fork() == 0)
    exit(0);
  wait(NULL);
  printf("report before exit %d\n", access("report.json", F_OK) == 0);
  atexit(last_call);
  if (chdir("/") != 0 || argc > 1)
    exit((int)strtol(argv[1], NULL, 10));
}
