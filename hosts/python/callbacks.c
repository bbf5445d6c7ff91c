/* libperch's callbacks for the Python package. Written in Python, they would need the GIL, which Numba's code
 * holds for as long as it runs, and which is not to be had once the interpreter is exiting. */
#include "perch/perch.h"

#include <stdatomic.h>
#include <string.h>

/* The callbacks' context. perch/library.py declares it too. */
typedef struct {
  size_t count;
  const char* const* names;
  void* const* addresses;
  const char* entry;
  _Atomic(perch_function)* slot;
} binding;

PERCH_API void* perch_python_resolve(void* context, const char* name) {
  const binding* bound = context;
  for (size_t i = 0; i < bound->count; ++i)
    if (strcmp(bound->names[i], name) == 0)
      return bound->addresses[i];
  return NULL;
}

PERCH_API void perch_python_swap(void* context, perch_module* module, perch_status status) {
  const binding* bound = context;
  perch_function faster = NULL;
  if (status == PERCH_OK && perch_lookup(module, bound->entry, &faster) == PERCH_OK)
    atomic_store_explicit(bound->slot, faster, memory_order_release);
}
