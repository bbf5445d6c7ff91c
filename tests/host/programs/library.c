// Threads, thread-local storage, fork, libm, getopt and a weak symbol that nothing defines.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

extern void absent(void) __attribute__((weak));
static _Thread_local long total = 7;
static int forked;

static void* count(void* limit) {
  for (long i = 0; i < (long)limit; i++)
    total += i;
  return (void*)total;
}

static void note_fork(void) {
  forked = 1;
}

int main(int argc, char** argv, char** environment) {
  for (int option; (option = getopt(argc, argv, "ab:")) != -1;)
    printf("option %c\n", option);
  pthread_t thread;
  void* result;
  pthread_create(&thread, NULL, count, (void*)100);
  pthread_join(thread, &result);
  fprintf(stdout, "%ld %ld %d %d %.6f\n", (long)result, total, absent != NULL, *environment != NULL,
          cbrt(argc));
  fflush(stdout);

  pthread_atfork(NULL, NULL, note_fork);
  if (fork() == 0)
    exit(40 + forked);
  int status;
  wait(&status);
  printf("child %d, then %d\n", WEXITSTATUS(status), (int)wait(&status));
}
