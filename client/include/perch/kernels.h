/* Hand-written CUDA kernels. Give perch_submit the IR of `clang -x cuda --cuda-device-only -emit-llvm`, and
 * launch at once: until the GPU can take a launch, and whenever it fails, your function for the CPU runs.
 *
 *   perch_argument arguments[] = {perch_value(&n, sizeof n), perch_in(x, bytes), perch_in_out(y, bytes)};
 *   perch_launch_options launch = {.size = sizeof launch, .grid = {blocks, 1, 1}, .block = {256, 1, 1},
 *                                  .arguments = arguments, .argument_count = 3, .fallback = axpy_on_cpu};
 *   perch_launch(module, "axpy", &launch);
 *
 * A kernel or variable is named by its symbol, or as in C++: "axpy", "filters::blur<float, 3>", and for an
 * overload "scale(double*, int)". Template arguments may be left out where there is one instance.
 *
 * What perch.h says of threads, fork and errors holds here too. docs/cuda.md is the guide.
 */
#ifndef PERCH_KERNELS_H
#define PERCH_KERNELS_H

#include "perch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Arguments ----------------------------------------------------------------------------------------
 *
 * An array is copied to the GPU and back as its kind says, unless it lies in a range given to perch_keep:
 * then it stays there, by that function's rules. Arrays may overlap, and the kernel sees that they do. Until
 * a launch returns, no other thread may use any byte of an array that it writes. */

typedef enum perch_argument_kind {
  PERCH_VALUE = 1,    /* `size` bytes at `address` are the parameter: a number or a struct. */
  PERCH_IN = 2,       /* An array of `size` bytes that the kernel only reads. */
  PERCH_OUT = 3,      /* One of which it writes every byte, before reading it. */
  PERCH_IN_OUT = 4,   /* One that it reads and writes, or writes only in part. */
  PERCH_ON_DEVICE = 5 /* Device or managed memory of the first GPU's primary context, used in place. The
                         host's own work on it must be finished. Such a launch waits for the driver, and never
                         takes the fallback. */
} perch_argument_kind;

typedef struct perch_argument {
  perch_argument_kind kind;
  void* address; /* May be NULL for an array of no bytes. */
  size_t size;
} perch_argument;

static inline perch_argument perch_argument_of(perch_argument_kind kind, const void* address, size_t size) {
  perch_argument argument = {kind, (void*)(uintptr_t)address, size};
  return argument;
}
static inline perch_argument perch_value(const void* address, size_t size) {
  return perch_argument_of(PERCH_VALUE, address, size);
}
static inline perch_argument perch_in(const void* address, size_t size) {
  return perch_argument_of(PERCH_IN, address, size);
}
static inline perch_argument perch_out(void* address, size_t size) {
  return perch_argument_of(PERCH_OUT, address, size);
}
static inline perch_argument perch_in_out(void* address, size_t size) {
  return perch_argument_of(PERCH_IN_OUT, address, size);
}
static inline perch_argument perch_on_device(void* address, size_t size) {
  return perch_argument_of(PERCH_ON_DEVICE, address, size);
}

/* ---- Launches ----------------------------------------------------------------------------------------- */

struct perch_launch_options;

/* Does the work of the whole grid, on the thread that launched it. It finds every array and variable as it
 * was before the launch, and may call any function of libperch's. */
typedef void (*perch_fallback)(const struct perch_launch_options* launch);

/* Wait for the compile and for the driver, rather than take the fallback meanwhile. */
#define PERCH_LAUNCH_WAIT 1u

/* Allow a block more than 48 KiB of shared memory. On a GPU that has too little, the fallback runs. */
#define PERCH_LAUNCH_LARGE_SHARED 2u

/* Zero the struct, set `size`, then set what you need. Later versions add fields only at the end. */
typedef struct perch_launch_options {
  size_t size;                     /* sizeof(perch_launch_options) */
  uint32_t grid[3];                /* Blocks along x, y and z. Each is at least 1. */
  uint32_t block[3];               /* Likewise, the threads in a block. */
  size_t shared_bytes;             /* Of dynamic shared memory. */
  const perch_argument* arguments; /* One for each parameter. */
  size_t argument_count;
  /* Further arrays, which the kernel reaches through pointers in its PERCH_VALUE arguments. Each such pointer
   * must be NULL or point into an array of the launch, and the kernel gets it as an address on the GPU. */
  const perch_argument* arrays;
  size_t array_count;
  perch_fallback fallback; /* May be NULL. */
  void* context;           /* For the fallback. */
  uint64_t flags;          /* PERCH_LAUNCH_* */
} perch_launch_options;

/* Runs a kernel or its fallback, and returns PERCH_OK once the work is done. The report says which, and why.
 * After these errors, neither has had any effect:
 *
 *   PERCH_INVALID_ARGUMENT   The launch is outside a limit, or the arguments do not suit the kernel. What
 *                            depends on the kernel is checked only once the module is ready.
 *   PERCH_UNKNOWN_FUNCTION   The name fits no kernel, or several.
 *   PERCH_UNAVAILABLE        The GPU cannot run it now, and no fallback can.
 *   PERCH_REJECTED           Likewise, because the module is at fault.
 *
 * PERCH_DATA_LOST means that kept or device memory lacks the data that the launch needs, or was changed by a
 * kernel that then failed. */
PERCH_API perch_status perch_launch(perch_module* module, const char* kernel,
                                    const perch_launch_options* launch);

/* ---- Variables ----------------------------------------------------------------------------------------
 *
 * Each __device__ or __constant__ variable has one value, whichever way launches run. libperch holds it,
 * sends it when a kernel needs it, and takes it back with the kernel's results. A fallback reads and writes
 * it with these two functions. They never touch the driver, and wait only for a launch on another thread that
 * uses the module's variables. An unknown name, or bytes past the end, give PERCH_INVALID_ARGUMENT.
 *
 * They also work while the module is pending, and if it never comes, provided that each variable is always
 * called by the same name. Should such a copy turn out to be invalid, it is dropped, and the first launch or
 * copy after the module is ready fails in its place. */

PERCH_API perch_status perch_copy_to_variable(perch_module* module, const char* variable, size_t offset,
                                              const void* from, size_t size);

/* Only the artifact knows the initial value. Without one, asking for bytes that were never copied in gives
 * PERCH_UNAVAILABLE, or PERCH_REJECTED if the module is at fault. */
PERCH_API perch_status perch_copy_from_variable(perch_module* module, const char* variable, size_t offset,
                                                void* to, size_t size);

#ifdef __cplusplus
}
#endif

#endif
