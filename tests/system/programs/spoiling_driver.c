// The simulator, but it changes a constant in the kernels of every variant but the first. dlsym finds all
// other functions in the simulator, on which this library depends.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int cuModuleLoadDataEx(void** module, const void* image, unsigned count, void* options, void** values) {
  char* ptx = strdup(image);
  if (strstr(ptx, "perch_r1_") && mkdir(getenv("SPOILING_MARK"), 0700) != 0)
    for (char* constant = ptx; (constant = strstr(constant, "0d3FD8"));)
      constant[5] = '0';
  int (*load)(void**, const void*, unsigned, void*, void**) = dlsym(RTLD_NEXT, "cuModuleLoadDataEx");
  int status = load(module, ptx, count, options, values);
  free(ptx);
  return status;
}
