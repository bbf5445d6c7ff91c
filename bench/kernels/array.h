// What a benchmark program and a rival's library agree on.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { i32, i64, f32, f64 } Type;

typedef struct {
  Type type;
  long count;
  size_t bytes;
  bool is_read;
  bool is_written;
  void* host;
  void* initial; // A copy, if the kernel both reads and writes it.
  void* data;    // What the kernel is given: `host`, unless a rival has moved it to its device.
} Array;

// A rival on another device exports these two. Both are inside the timed call.
void rival_send(Array* arrays, int count);
// Returns the seconds that the device took between the two.
double rival_fetch(Array* arrays, int count);
