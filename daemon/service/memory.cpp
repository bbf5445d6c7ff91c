#include "daemon/service/memory.h"

#include <malloc.h>

namespace perch {

void configure_heap() {
  // By default both thresholds follow the largest block that has been freed, up to 64 MiB in each of eight
  // arenas for each core.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  mallopt(M_ARENA_MAX, 4);
}

void trim_heap() {
  malloc_trim(0);
}

} // namespace perch
