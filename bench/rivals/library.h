// Libraries that the machine may lack are opened at run time. Any failure ends the process with a message.
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static inline void* found(void* address) {
  if (!address) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  return address;
}

// The library that the variable names, or else the usual one.
static inline void* open_library(const char* variable, const char* usual) {
  const char* path = getenv(variable);
  return found(dlopen(path ? path : usual, RTLD_NOW));
}

static inline void require(int status, const char* function) {
  if (status != 0) {
    fprintf(stderr, "%s returned %d\n", function, status);
    exit(1);
  }
}

// A function that the file declares, looked up once.
#define FUNCTION(library, function)                                                                          \
  ({                                                                                                         \
    static __typeof__(&(function)) address;                                                                  \
    address ? address : (address = (__typeof__(address))found(dlsym(library, #function)));                   \
  })

// Calls one that returns a status.
#define CALL(library, function, ...) require(FUNCTION(library, function)(__VA_ARGS__), #function)
