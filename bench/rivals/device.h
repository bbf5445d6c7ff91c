// The GPU, through the CUDA driver. PERCH_CUDA_LIBRARY may name the driver, and BENCH_PTX names the
// hand-written kernels. Any failure ends the process with a message.
#pragma once

#include <stddef.h>

typedef struct {
  unsigned x, y, z;
} Shape;

// Launches blocks of this shape until they cover x by y by z threads.
void launch(const char* kernel, Shape threads, Shape block, void** arguments);

void fill_words(void* device, unsigned value, size_t count);
