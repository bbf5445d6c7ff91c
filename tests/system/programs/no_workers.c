// To be preloaded: no thread that oneTBB asks for can be started.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument) {
  Dl_info place;
  if (dladdr((void*)run, &place) && strstr(place.dli_fname, "libtbb"))
    return EAGAIN;
  __typeof__(&pthread_create) real = dlsym(RTLD_NEXT, "pthread_create");
  return real(thread, attributes, run, argument);
}
