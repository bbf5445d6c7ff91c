/* Opens each library in turn, calls the function of its name from several threads, and closes it again. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { count = 100000, threads = 3 };

static void (*scale)(long, const double*, double*);

static void* work(void* unused) {
  double* x = calloc(2 * count, sizeof *x);
  x[7] = 2;
  scale(count, x, x + count);
  if (x[count + 7] != 6)
    abort();
  free(x);
  return unused;
}

static int mappings(const char* name) {
  FILE* maps = fopen("/proc/self/maps", "r");
  int found = 0;
  for (char line[4096]; fgets(line, sizeof line, maps);)
    found += strstr(line, name) && strstr(line, " r-xp ");
  fclose(maps);
  return found;
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    char path[64];
    snprintf(path, sizeof path, "./lib%s.so", argv[i]);
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    scale = (void (*)(long, const double*, double*))dlsym(library, argv[i]);
    pthread_t started[threads];
    for (int t = 0; t < threads; t++)
      pthread_create(&started[t], NULL, work, NULL);
    for (int t = 0; t < threads; t++)
      pthread_join(started[t], NULL);
    work(NULL);
    dlclose(library);
  }
  printf("%d runtime, %d artifacts, %d open\n", mappings("libperch-embedded"), mappings("perch-artifact"),
         mappings("/libfirst.so"));
}
