/* What the hosts share. Each is run as `HOST MODULE [SCENARIO]`, and ends with status 0 if all went well. */
#pragma once

#include "perch/perch.h"

#ifdef __cplusplus
extern "C" {
#endif

#define REQUIRE(condition) require((condition) ? 1 : 0, #condition, __LINE__)
void require(int holds, const char* text, int line);

typedef void Kernel(long n, double* to, const double* from);

extern perch_client* client;
extern char ir[];
extern size_t ir_size;

/* Each call of the kernel calls this first, if it is set. */
extern void (*visitor)(void);

/* Reads the module, and opens the client. */
void start(const char* path);

perch_module* submit(void);
perch_function await_kernel(perch_module* module);
int is_right(perch_function kernel, long n);

/* Whether the module's report holds the text. */
int reports(perch_module* module, const char* text);

/* Whether any artifact is mapped. */
int has_artifact(void);

#ifdef __cplusplus
}
#endif
