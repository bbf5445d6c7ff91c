/* libperch: hand over LLVM IR, go on running your own code, and swap in a faster function when it is ready.
 *
 *   perch_open(NULL, &client);
 *   perch_submit(client, ir, ir_size, &options, &module);        returns at once
 *   ...
 *   if (perch_lookup(module, "kernel", &faster) == PERCH_OK)     never blocks
 *     kernel = (kernel_type)faster;
 *   ...
 *   perch_close(client);
 *
 * A replacement has the signature and the effect of the function in the IR. Whatever goes wrong on a device,
 * it computes the answer on the CPU.
 *
 * Threads: unless its comment says otherwise, any thread may call any function at any time, but not on a
 * handle that is being, or has been, released. Replacements may be called from many threads at once.
 *
 * Fork: handles and replacements stay usable in the child. A module that was pending becomes unavailable
 * there, with no callback. A child forked after perch_open never uses the GPU: its calls run on the CPU.
 *
 * No function here changes errno, prints to stdout, ends the process or installs a signal handler.
 * Strings are NUL-terminated, and are copied unless a comment says otherwise.
 */
#ifndef PERCH_PERCH_H
#define PERCH_PERCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERCH_API __attribute__((visibility("default")))

typedef struct perch_options perch_options; /* Settings for perch_open. */
typedef struct perch_client perch_client;   /* A set of modules that share settings and a report file. */
typedef struct perch_module perch_module;   /* One instance of one module, bound to the host's symbols. */

/* Cast it to the function's real type before calling it. */
typedef void (*perch_function)(void);

/* Positive values are ordinary answers. Negative ones are errors, which perch_last_error explains; later
 * versions may add more of them. */
typedef enum perch_status {
  PERCH_OK = 0,
  PERCH_PENDING = 1,      /* The artifact has not arrived yet. */
  PERCH_UNCHANGED = 2,    /* Perch has nothing faster for this function. Keep your own. */
  PERCH_UNAVAILABLE = -1, /* There will be no artifact: no daemon, a failed compile, a missing import. */
  PERCH_REJECTED = -2,    /* The module is at fault: not valid IR, or an unknown entry point or target. */
  PERCH_UNKNOWN_FUNCTION = -3, /* The module defines no function of that name. */
  PERCH_INVALID_ARGUMENT = -4, /* A null handle, an unknown option, or a bad value. */
  PERCH_SYSTEM_ERROR = -5,     /* Out of memory, or a file could not be written. */
  PERCH_DATA_LOST = -6         /* Only with perch_keep: data or a call's results are missing. */
} perch_status;

/* One line on the last error returned to this thread, or "". Valid until this thread's next error. */
PERCH_API const char* perch_last_error(void);

/* The library's version, such as "0.1.0". */
PERCH_API const char* perch_version(void);

/* ---- Options ------------------------------------------------------------------------------------------
 *
 * An option that is not set comes from its variable, if that is set and not empty. A switch takes 1, true,
 * on or yes, and 0, false, off or no; all are off by default.
 *
 *   cache-dir        PERCH_CACHE_DIR        Holds cache.db. Default: the user's cache directory.
 *   server           PERCH_SERVER           A daemon's address. Default: one started on demand.
 *   device           PERCH_DEVICE           auto (default), cuda, opencl or cpu.
 *   force            PERCH_FORCE            Switch: ignore profitability, and wait for the device.
 *   wait-for-device  PERCH_WAIT_FOR_DEVICE  Switch: a call that is worth a GPU waits for the driver to
 *                                           start, rather than use the CPU meanwhile.
 *   verify           PERCH_VERIFY           Switch: run both routes, keep the original's result, and report
 *                                           the first difference.
 *   gpu-arch         PERCH_GPU_ARCH         The target, such as sm_90 or opencl. Default: sm_70, which later
 *                                           GPUs run, or opencl for an AMD or Intel GPU; see docs/opencl.md.
 *   exact-math       PERCH_EXACT_MATH       Switch: offload only what gives the same bits.
 *   reassociate      PERCH_REASSOCIATE      Switch: let floating-point reductions run in any order. With
 *                                           exact-math as well, perch_open fails.
 *   libdevice        PERCH_LIBDEVICE        A path, or "none". Default: the one that the daemon finds.
 *   choices          PERCH_CHOICES          Sizes and the like, as in "block=16x16 @gemm tile=64x64"; see
 *                                           docs/choices.md. A module that they do not fit is rejected.
 *   schedule         PERCH_SCHEDULE         A jscop file, which perch_open reads. Likewise.
 *   cuda-library     PERCH_CUDA_LIBRARY     The driver to load. Default: libcuda.so.1.
 *   opencl-library   PERCH_OPENCL_LIBRARY   The ICD loader to load. Default: libOpenCL.so.1.
 *   opencl-device    PERCH_OPENCL_DEVICE    A place such as 0:1, gpu, cpu, or part of a name. Default: a GPU.
 *   opencl-cache     PERCH_OPENCL_CACHE     The most bytes of built programs to keep on disk. Default: 256M.
 *   device-pool      PERCH_DEVICE_POOL      The most idle device memory to hold for later calls, as in 4096,
 *                                           64K, 256M or 2G. Default: a quarter of the device's.
 *   pinned-memory    PERCH_PINNED_MEMORY    The most that one call pins, and the most idle. Default: 256M.
 *   time-kernels     PERCH_TIME_KERNELS     Switch: report each region's best time without its copies.
 *   time-calls       PERCH_TIME_CALLS       Switch: report each region's times by size class.
 *   tuning           PERCH_TUNING           Switch, on by default: use tuned and specialised variants.
 *   specialise       PERCH_SPECIALISE       auto, off or eager: compile hot nests for their sizes.
 *   threads          PERCH_THREADS          The most threads for one call on the CPU, the caller's included.
 *   scratch-memory   PERCH_SCRATCH_MEMORY   The most working memory for one call on the CPU. Default: 1G.
 *   report           PERCH_REPORT           A file for the JSON report; see perch_write_report.
 *   log              PERCH_LOG              What goes to stderr: off, error (default), warn, info or debug.
 *   disable          PERCH_DISABLE          Switch: do nothing. Every module is unavailable.
 */

/* NULL when out of memory. One thread at a time may use the result. */
PERCH_API perch_options* perch_options_new(void);

/* Fails on an unknown name or a bad value, and then changes nothing. */
PERCH_API perch_status perch_options_set(perch_options* options, const char* name, const char* value);

/* Accepts NULL. */
PERCH_API void perch_options_free(perch_options* options);

/* ---- Clients ------------------------------------------------------------------------------------------ */

/* Reads the environment, and starts no thread, process or driver. `options` may be NULL, and may be freed
 * afterwards. Fails on a variable with a bad value, and then stores NULL. */
PERCH_API perch_status perch_open(const perch_options* options, perch_client** client);

/* Releases the client's remaining modules as perch_release does, writes the report file, does
 * perch_trim and frees the client. Accepts NULL. A process may also exit without closing. */
PERCH_API void perch_close(perch_client* client);

/* ---- Modules ------------------------------------------------------------------------------------------ */

/* Gives the address of one of the module's functions or globals, by its name in the IR, or NULL.
 *
 * Replacements share the host's state. So before the host optimises its own copy of the module, it must keep
 * every function, and every global that is mutable or whose address matters, reachable by name: internal ones
 * too. An unnamed one is "perch.unnamed.N", where N counts unnamed values from 0 in the order of
 * llvm::Module::global_values(). For a symbol that the module only declares, NULL means "ask dlsym".
 *
 * The resolver may block, for instance until the host has compiled its own copy. That delays only this
 * module. */
typedef void* (*perch_resolver)(void* context, const char* name);

/* Told once that the module is no longer pending. `status` is what perch_wait returns, and perch_last_error
 * explains an error. It may call any function in this header, perch_release included. */
typedef void (*perch_callback)(void* context, perch_module* module, perch_status status);

/* Told that the cache has no artifact, before any process is started to make one. It may block, as the
 * resolver may: a host that is still compiling its own copy can keep the cores to itself until it is done. */
typedef void (*perch_miss_callback)(void* context);

/* Zero the struct, set `size`, then set what you need. Later versions add fields only at the end. */
typedef struct perch_module_options {
  size_t size;                     /* sizeof(perch_module_options) */
  const char* name;                /* For logs and reports. */
  const char* const* entry_points; /* The functions to consider. None means all. */
  size_t entry_point_count;
  perch_resolver resolve;
  perch_callback on_ready;
  void* context;               /* Passed to `resolve`, `on_ready` and `on_miss`. */
  perch_miss_callback on_miss; /* Runs on a thread of Perch's, under the resolver's rules. */
  const char* choices;         /* For this module alone. They override the client's, key by key. */
  const char* schedules;       /* The text of a jscop file, in place of the client's. */
} perch_module_options;

/* Copies `ir` (bitcode or text) and returns at once. `options` may be NULL. Faults in the IR show later, in
 * perch_wait, perch_lookup and the callback.
 *
 * The resolver, and then the callback, run on a thread of Perch's with all signals blocked, perhaps before
 * this function returns (but after it has stored *module). A host whose `context` does not outlive exit's
 * destructors must release the module first. */
PERCH_API perch_status perch_submit(perch_client* client, const void* ir, size_t size,
                                    const perch_module_options* options, perch_module** module);

/* Loads an artifact from its bytes, with no cache and no daemon. It is native code: load only what you
 * trust. The resolver and the callback run on the calling thread, and entry points are ignored. On failure
 * it stores NULL, and the callback does not run. */
PERCH_API perch_status perch_load(perch_client* client, const void* artifact, size_t size,
                                  const perch_module_options* options, perch_module** module);

#define PERCH_FOREVER (-1)

/* Waits until the module is no longer pending and its callback has returned, or for `milliseconds`: 0 polls,
 * and a negative value sets no limit. Returns PERCH_OK (also when nothing was replaced), PERCH_PENDING,
 * PERCH_UNAVAILABLE or PERCH_REJECTED. From the module's own resolver or callback it only polls. */
PERCH_API perch_status perch_wait(perch_module* module, int64_t milliseconds);

/* Stores the replacement for `name` and returns PERCH_OK. Otherwise stores NULL and returns PERCH_PENDING,
 * PERCH_UNCHANGED, PERCH_UNKNOWN_FUNCTION, or the module's error. It never waits. */
PERCH_API perch_status perch_lookup(perch_module* module, const char* name, perch_function* function);

/* How many functions are replaced: 0 until the module is ready. */
PERCH_API size_t perch_function_count(perch_module* module);

/* The name of one of them, or NULL if `index` is out of range. Valid until the module is released. */
PERCH_API const char* perch_function_name(perch_module* module, size_t index);

/* Asks `resolve` anew for every address that a ready module uses, on the calling thread. It is an error
 * once perch_lookup has handed out a replacement. On failure the old addresses stay.
 *
 * So a host can learn what is replaced before it compiles its own copy, and no resolver need block: the first
 * one gives any pointer but NULL for what the host will define, and the host rebinds before the first call.
 */
PERCH_API perch_status perch_rebind(perch_module* module, perch_resolver resolve, void* context);

/* Frees the handle; accepts NULL. Once it returns, the resolver and the callback are not running (unless one
 * of them is the caller) and will never be called. So it waits for a call of either that is in progress:
 * unblock a blocked resolver first. It never waits for a compile, which goes on and fills the cache.
 *
 * Code that perch_lookup has handed out is not unloaded, and stays callable for as long as the addresses that
 * the resolver gave stay valid. A module of which nothing was handed out is unloaded. */
PERCH_API void perch_release(perch_module* module);

/* ---- Unloading ----------------------------------------------------------------------------------------
 *
 * A host that goes through many modules ends each with perch_unload in place of perch_release. If it knows
 * that no call is running, as it must to free its own copy, that is all. Otherwise it marks its calls:
 *
 *   perch_call* call;                                      another thread, at any time:
 *   ((kernel_type)perch_enter(&kernel, &call))(a, n);        atomic_store(&kernel, own_kernel);
 *   perch_leave(call);                                       perch_unload(module);
 */

typedef struct perch_call perch_call;

/* Does perch_release, and unloads the replacements too, with their kernels and constants (string literals,
 * for one). Accepts NULL. First overwrite every pointer to one that may still be read; a call that did not
 * come through perch_enter must have returned.
 *
 * It does not wait for calls. Code that is in use stays loaded until it no longer is and perch_unload,
 * perch_release, perch_trim or perch_close is next called, on any handle. */
PERCH_API void perch_unload(perch_module* module);

/* Reads the function pointer at `pointer` atomically and returns it. If that is a replacement, it stays
 * loaded until perch_leave is given what this stores in *call. Neither argument may be NULL. It cannot fail,
 * takes no lock, and costs one atomic instruction. Calls may nest, and may be left in any order, on any
 * thread. */
PERCH_API perch_function perch_enter(const volatile void* pointer, perch_call** call);

/* Once for each perch_enter, after the function has returned or an exception or longjmp has left it. If it is
 * skipped, that module is never unloaded. */
PERCH_API void perch_leave(perch_call* call);

/* ---- Prefetching --------------------------------------------------------------------------------------
 *
 * Fills the cache before anyone waits, at low priority. However much is asked for, a client uses one thread
 * and a few processes. perch_close, exit and a forked child drop what has not been sent to the daemon. */

/* Queues an IR file, a folder (every .ll and .bc below it) or a compile_commands.json, whose compilers are
 * then run. It returns at once. */
PERCH_API perch_status perch_prefetch(perch_client* client, const char* path);

/* Queues a copy of `ir`, for a later perch_submit with the same entry points, choices and schedules.
 * `options` may be NULL. Its resolver and callbacks are not used. */
PERCH_API perch_status perch_prefetch_module(perch_client* client, const void* ir, size_t size,
                                             const perch_module_options* options);

typedef struct perch_prefetch_counts {
  uint64_t pending; /* A folder counts as one until it has been read. */
  uint64_t compiled;
  uint64_t cached; /* Nothing had to be compiled. */
  uint64_t failed; /* Each is logged as a warning, and does not stop the rest. */
} perch_prefetch_counts;

/* Waits until nothing that the client has queued is pending, or for `milliseconds` as perch_wait does. Stores
 * the totals since perch_open, unless `counts` is NULL. Returns PERCH_PENDING, PERCH_OK, or the status of the
 * first failure that no earlier call has returned: PERCH_REJECTED or PERCH_UNAVAILABLE. */
PERCH_API perch_status perch_prefetch_wait(perch_client* client, int64_t milliseconds,
                                           perch_prefetch_counts* counts);

/* ---- Memory on the GPU --------------------------------------------------------------------------------
 *
 * By default each call copies its arrays there and back, and nothing is assumed about memory between calls.
 * A kept range stays on the GPU instead, so the host's copy may be stale. Only replacements know that. All
 * other code, the host's own copy of a function included, must follow these rules:
 *
 *   perch_keep(client, a, size);
 *   for (...) step(a);              replacements, whichever route they take
 *   perch_fetch(a, size);           before reading any of it
 *   a[0] = 1; perch_changed(a, 8);  for each write, before the next call of any replacement
 *   perch_unkeep(a);                before freeing it
 *
 * While a call writes a kept range, no other thread may use that range. A thread that writes one while others
 * call replacements calls perch_changed first. Kept ranges belong to the process, and outlive their client.
 *
 * Here a failure cannot always be hidden. A call that needs the CPU, and data that the CPU cannot have,
 * returns early, with zero if it returns a value. perch_check tells. docs/gpu-memory.md has the details. */

/* Keeps ordinary memory on the GPU from the first call that uses it there. Or, for device or managed memory
 * of the first GPU's primary context, lets calls use it in place: the host's own work on it must be finished
 * before each call, and Perch's is finished after. Ranges may not overlap. Waits for the driver to start.
 *
 * Nothing is kept if it returns PERCH_UNCHANGED (there is no GPU to use) or PERCH_PENDING (a module of the
 * client's is pending, so the host still runs its own code). The next three functions do nothing for bytes
 * that are not kept, so a host that keeps ordinary memory need not tell these answers from PERCH_OK. */
PERCH_API perch_status perch_keep(perch_client* client, const void* address, size_t size);

/* Says that the host's copy of these bytes is the newest. It copies nothing yet, and mends lost bytes. */
PERCH_API perch_status perch_changed(const void* address, size_t size);

/* Brings the host's copy of these bytes up to date. They stay kept. Returns PERCH_DATA_LOST if the device
 * cannot deliver them, or if perch_check has a failure to tell. */
PERCH_API perch_status perch_fetch(void* address, size_t size);

/* Fetches the range that starts at `address`, and stops keeping it, even if that returns PERCH_DATA_LOST. To
 * drop the device's copy unread, call perch_changed first. */
PERCH_API perch_status perch_unkeep(const void* address);

/* Returns PERCH_DATA_LOST if, since the last perch_check, a call on any thread has returned early or may have
 * run without kept data. perch_last_error describes the first. */
PERCH_API perch_status perch_check(void);

/* Frees the device and pinned memory that is held for later calls. Kept ranges stay. */
PERCH_API perch_status perch_trim(perch_client* client);

/* ---- Reports ------------------------------------------------------------------------------------------ */

/* Stores JSON that says where the artifact came from and which route each region's calls took.
 * docs/c-api.md lists the fields. Free it with perch_free. */
PERCH_API perch_status perch_report(perch_module* module, char** json);

/* Stores JSON that says what became of each loop, and why: the `loops` of `perch explain --json`. Free it
 * with perch_free. Without an artifact, it stores NULL and returns PERCH_PENDING or the module's error. */
PERCH_API perch_status perch_remarks(perch_module* module, char** json);

/* Writes the report on all of the client's modules, released ones too, to the file of the "report" option,
 * if there is one. perch_close and a normal exit do the same, in the process that opened the client. */
PERCH_API perch_status perch_write_report(perch_client* client);

/* With "verify": how many runs so far, in all of the client's modules, differed between the two routes. */
PERCH_API uint64_t perch_mismatch_count(perch_client* client);

/* Accepts NULL. */
PERCH_API void perch_free(char* text);

#ifdef __cplusplus
}
#endif

#endif
