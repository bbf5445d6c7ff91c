// The simulator, but it changes a constant in all kernels that are not those of the first region that it ever
// saw. dlsym finds all other functions in the simulator, on which this library depends.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A region's kernels start with perch_r and a hash of their code. The mark is a link that names the first.
static int is_another_region(const char* ptx) {
  const char* name = strstr(ptx, "perch_r");
  char own[32] = "";
  char first[32] = "";
  const char* mark = getenv("SPOILING_MARK");
  if (!name || !mark)
    return 0;
  memcpy(own, name, strlen("perch_r") + strspn(name + strlen("perch_r"), "0123456789"));
  return symlink(own, mark) != 0 && readlink(mark, first, sizeof first - 1) > 0 && strcmp(own, first) != 0;
}

int cuModuleLoadDataEx(void** module, const void* image, unsigned count, void* options, void** values) {
  char* ptx = strdup(image);
  if (is_another_region(ptx))
    for (char* constant = ptx; (constant = strstr(constant, "0d3FD8"));)
      constant[5] = '0';
  int (*load)(void**, const void*, unsigned, void*, void**) = dlsym(RTLD_NEXT, "cuModuleLoadDataEx");
  int status = load(module, ptx, count, options, values);
  free(ptx);
  return status;
}
