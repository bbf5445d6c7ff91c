// launches MODULE SCENARIO: a host of the kernels in launched.cu.
#include <perch/kernels.h>

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                                                                     \
  ((condition) ? (void)0                                                                                     \
               : (fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, perch_last_error()), exit(1)))
#define OK(call) CHECK((call) == PERCH_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(perch_last_error(), words))
#define INVALID(call, words) FAILS(call, PERCH_INVALID_ARGUMENT, words)
#define VALUE(type, ...) perch_value(&(type){__VA_ARGS__}, sizeof(type))
#define LAUNCH(threads, ...)                                                                                 \
  (perch_launch_options) {                                                                                   \
    .size = sizeof(perch_launch_options), .grid = {1, 1, 1}, .block = {threads, 1, 1},                       \
    .arguments = (perch_argument[]){__VA_ARGS__},                                                            \
    .argument_count = sizeof((perch_argument[]){__VA_ARGS__}) / sizeof(perch_argument), .flags = flags       \
  }

typedef struct {
  char tag;
  double weight;
  float pair[2];
} Mixed;

typedef struct {
  int *begin, *end, *absent;
} Span;

static perch_client* client;
static perch_module* module;
static uint64_t flags = PERCH_LAUNCH_WAIT;
static sem_t may_compile;
static int a[64], b[64];

static perch_status run(const char* kernel, perch_launch_options launch) {
  return perch_launch(module, kernel, &launch);
}

static perch_status run_or(perch_fallback fallback, const char* kernel, perch_launch_options launch) {
  launch.fallback = fallback;
  return run(kernel, launch);
}

static int read_int(const char* name) {
  int value = 0;
  OK(perch_copy_from_variable(module, name, 0, &value, sizeof value));
  return value;
}

static void write_int(const char* name, int value) {
  OK(perch_copy_to_variable(module, name, 0, &value, sizeof value));
}

static void tally_on_cpu(const perch_launch_options* launch) {
  for (unsigned i = 0; i < launch->block[0]; i++)
    write_int("total", read_int("total") + ((int*)launch->arguments[0].address)[i]);
}

static void add_on_cpu(const perch_launch_options* launch) {
  short steps[4];
  OK(perch_copy_from_variable(module, "steps", 0, steps, sizeof steps));
  for (unsigned i = 0; i < launch->block[0]; i++)
    ((int*)launch->arguments[1].address)[i] = ((int*)launch->arguments[0].address)[i] + steps[i % 4];
}

static void never(const perch_launch_options* launch) {
  CHECK(launch == NULL);
}

static void skip(const perch_launch_options* launch) {
  (void)launch;
}

static void tally(void) {
  OK(run_or(tally_on_cpu, "tally", LAUNCH(4, perch_in(a, sizeof a)))); // It adds 6.
}

static void features(void) {
  OK(run("add", LAUNCH(64, perch_in(a, sizeof a), perch_out(b, sizeof b))));
  CHECK(b[0] == 1 && b[63] == 67);
  OK(perch_copy_to_variable(module, "steps", 6, &(short){-4}, 2));
  OK(run("add", LAUNCH(64, perch_in(b, sizeof b), perch_out(b, sizeof b))));
  CHECK(b[0] == 2 && b[63] == 63);
  tally();
  CHECK(read_int("total") == 106);
  OK(run("count_indirectly", LAUNCH(5)));
  CHECK(read_int("counted") == 5);

  Mixed mixed;
  double out[2] = {0};
  OK(perch_copy_from_variable(module, "deep::mixed", 0, &mixed, sizeof mixed));
  OK(run("values",
         LAUNCH(1, perch_out(out, 8), VALUE(_Bool, 1), VALUE(char, -3), perch_value(&mixed, sizeof mixed),
                VALUE(short, -300), VALUE(long long, 1LL << 40))));
  CHECK(out[0] == 1 - 3 + 'm' + 2.5 - 1 - 300 + (1LL << 40));
  OK(run("fill(double *, double)", LAUNCH(2, perch_out(out, sizeof out), VALUE(double, 1.5))));
  OK(run("_Z4fillPii", LAUNCH(1, perch_in_out(b, sizeof b), VALUE(int, 9))));
  CHECK(out[1] == 1.5 && b[0] == 9 && b[63] == 63);

  perch_launch_options launch = LAUNCH(64, VALUE(Span, b + 62, b + 64, NULL));
  launch.arrays = (perch_argument[]){perch_in_out(b, sizeof b)};
  launch.array_count = 1;
  OK(run("negate", launch));
  CHECK(b[61] > 0 && b[63] == -63);

  struct {
    int items[6];
    long length; // The end of the items is its start too.
  } list = {0};
  launch = LAUNCH(1, VALUE(Span, list.items, list.items + 6, NULL), perch_out(&list.length, 8));
  launch.arrays = (perch_argument[]){perch_in(list.items, sizeof list.items)};
  launch.array_count = 1;
  OK(run("measure", launch));
  CHECK(list.length == 6);

  struct {
    double before;
    int head[5];
    double wide;
  } s = {.wide = 1};
  OK(run("overlap",
         LAUNCH(1, perch_in_out(s.head + 1, 28), perch_in(s.head + 2, 8), perch_in_out(&s.wide, 8))));
  CHECK(s.head[1] == 7 && s.wide == 1.5);

  launch = LAUNCH(32, perch_in_out(a, sizeof a), VALUE(int, 24999));
  launch.shared_bytes = 100000;
  launch.flags |= PERCH_LAUNCH_LARGE_SHARED;
  OK(run("reverse", launch));
  CHECK(a[0] == 31 && a[31] == 0);
  OK(run("calls", LAUNCH(8, perch_in_out(a + 24, 32))));
  CHECK(a[24] == 49 && a[25] == 8 && a[27] == 3);
}

static void limits(void) {
  const perch_launch_options good = LAUNCH(64, perch_in(a, sizeof a), perch_out(b, sizeof b));
  perch_launch_options bad;
#define REFUSED(kernel, change, words) (bad = good, change, INVALID(run_or(never, kernel, bad), words))
  REFUSED("add", bad.block[1] = 2, "128 threads, over the kernel's __launch_bounds__ of 64");
  REFUSED("add", bad.block[1] = 17, "over the limit of 1024");
  REFUSED("add", bad.block[2] = 65, "its z must be from 1 to 64");
  REFUSED("add", bad.grid[1] = 65536, "its y must be from 1 to 65535");
  REFUSED("add", bad.grid[0] = 0, "its x must be from 1 to 2147483647");
  REFUSED("add", bad.shared_bytes = SIZE_MAX, "over the limit of 49152");
  REFUSED("add", (bad.shared_bytes = 300000, bad.flags |= PERCH_LAUNCH_LARGE_SHARED), "limit of 232448");
  REFUSED("add", bad.argument_count = 1, "count is 1, but the kernel takes 2");
  REFUSED("add", bad.arguments = NULL, "null pointer");
  REFUSED("add", bad.flags = 64, "unknown flag");
  REFUSED("add", bad.size = 8, "must be sizeof");
  REFUSED("reverse", bad.shared_bytes = 49152, "argument 2 is an array, but the kernel takes a value of 4");
  bad = LAUNCH(32, perch_in_out(a, sizeof a), VALUE(int, 31));
  bad.shared_bytes = 49152 - 127;
  INVALID(run("reverse", bad), "and 128 of static are over the limit of 49152");
  INVALID(run("reverse", LAUNCH(32, perch_in_out(a, 8), VALUE(long, 1))),
          "has 8 bytes, but the kernel takes 4");
  INVALID(run("add", LAUNCH(1, perch_in(a, 4), perch_in(b, 4))), "argument 2 is PERCH_IN, but");
  INVALID(run("add", LAUNCH(1, perch_out(a, 4), perch_out(b, 4))), "argument 1 is PERCH_OUT, but");
  INVALID(run("add", LAUNCH(1, perch_in(NULL, 4), perch_out(b, 4))), "argument 1 is a null pointer");
  INVALID(run("add", LAUNCH(1, perch_in(a, 4), {0})), "argument 2 cannot be of kind 0");
  INVALID(run("add", LAUNCH(1, perch_in(a, 4), perch_on_device(b, 4))), "not device memory");
  INVALID(run("negate", LAUNCH(1, VALUE(Span, NULL, a, NULL))), "offset 8 that points into no array");
  FAILS(run("fill", good), PERCH_UNKNOWN_FUNCTION, "fill(int*, int); fill(double*, double)");
  FAILS(run("fibonacci", good), PERCH_UNKNOWN_FUNCTION, "no kernel named 'fibonacci'");
  INVALID(perch_copy_to_variable(module, "steps", 6, a, 4), "variable steps, which has 8 bytes");
  INVALID(perch_copy_from_variable(module, "total", SIZE_MAX, a, 2), "past the end");
  INVALID(perch_copy_from_variable(module, "counter", 0, a, 8), "cannot be copied");
  INVALID(perch_copy_to_variable(module, "nothing", 0, a, 4), "no variable named 'nothing'");
  CHECK(b[0] == 0 && a[1] == 1);

  bad.shared_bytes = 200000; // Some GPUs have as much.
  bad.flags |= PERCH_LAUNCH_LARGE_SHARED;
  FAILS(run("reverse", bad), PERCH_UNAVAILABLE, "this GPU allows the kernel only 166784 bytes");
}

static void pending(void) {
  flags = 0;
  FAILS(run("tally", LAUNCH(4, perch_in(a, sizeof a))), PERCH_UNAVAILABLE,
        "(module pending), and it has no fallback");
  FAILS(perch_copy_from_variable(module, "total", 0, b, 4), PERCH_UNAVAILABLE, "initial value");
  write_int("total", 1);
  tally();
  OK(perch_copy_to_variable(module, "steps", 2, &(short){20}, 2));
  OK(perch_copy_to_variable(module, "counted", 2, a, 4));
  if (fork() == 0) {
    flags = PERCH_LAUNCH_WAIT;
    tally();
    _exit(read_int("total") != 13);
  }
  int status = 1;
  CHECK(wait(&status) > 0 && status == 0);

  sem_post(&may_compile);
  OK(perch_wait(module, PERCH_FOREVER));
  INVALID(run("tally", LAUNCH(4, perch_in(a, sizeof a))),
          "an earlier copy was invalid: a copy of 4 bytes at offset 2");
  flags = PERCH_LAUNCH_WAIT;
  tally();
  OK(run("add", LAUNCH(4, perch_in(a, 16), perch_out(b, 16))));
  CHECK(read_int("total") == 13 && read_int("counted") == 0 && b[0] == 1 && b[1] == 21);
}

static void unchanged_by_the_crash(const perch_launch_options* launch) {
  CHECK(*(int*)launch->arguments[0].address == 0 && read_int("total") == 106);
}

static void crash(void) {
  tally();
  OK(run_or(unchanged_by_the_crash, "crash", LAUNCH(1, perch_in_out(a, sizeof a))));
  tally();
  FAILS(run("tally", LAUNCH(4, perch_in(a, sizeof a))), PERCH_UNAVAILABLE, "device lost");
  CHECK(read_int("total") == 112);
}

static void kept(void) {
  OK(perch_wait(module, PERCH_FOREVER));
  OK(perch_keep(client, a, sizeof a));
  for (int i = 0; i < 5; i++)
    OK(run("add", LAUNCH(64, perch_in(a, sizeof a), perch_out(a, sizeof a))));
  CHECK(a[1] == 1);

  // This GPU has too little shared memory, so one launch takes the CPU in between.
  perch_launch_options launch = LAUNCH(64, perch_in(a, sizeof a), perch_out(a, sizeof a));
  launch.shared_bytes = 200000;
  launch.flags |= PERCH_LAUNCH_LARGE_SHARED;
  OK(run_or(add_on_cpu, "add", launch));
  OK(run("add", LAUNCH(64, perch_in(a, sizeof a), perch_out(a, sizeof a))));
  OK(perch_fetch(a, 8));
  CHECK(a[1] == 15);
  FAILS(run_or(never, "crash", LAUNCH(1, perch_in_out(a, sizeof a))), PERCH_DATA_LOST, "kept data");
}

static void on_device(void) {
  tally();
  void* driver = dlopen(getenv("PERCH_CUDA_LIBRARY"), RTLD_NOW);
  void* context = NULL;
  int* memory = NULL;
  CHECK(((int (*)(void**, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context, 0) == 0);
  CHECK(((int (*)(void*))dlsym(driver, "cuCtxSetCurrent"))(context) == 0);
  CHECK(((int (*)(int**, size_t))dlsym(driver, "cuMemAlloc_v2"))(&memory, sizeof a) == 0);
  OK(run("add", LAUNCH(64, perch_in(a, sizeof a), perch_on_device(memory, sizeof a))));
  INVALID(run("add", LAUNCH(1, perch_on_device(memory, 260), perch_out(b, 4))), "4 bytes past the end");
  OK(perch_keep(client, memory, sizeof a));
  OK(run("add", LAUNCH(63, perch_in(memory + 1, 252), perch_out(b, 252))));
  CHECK(b[0] == 4);
  FAILS(run_or(never, "crash", LAUNCH(1, perch_on_device(memory, 4))), PERCH_DATA_LOST, "may have written");
  FAILS(run_or(never, "tally", LAUNCH(1, perch_in(memory, 4))), PERCH_UNAVAILABLE, "CPU cannot touch");
}

static void* tally_often(void* unused) {
  for (int i = 0; i < 20; i++)
    OK(run("tally", LAUNCH(4, perch_in(a, sizeof a))));
  return unused;
}

static void threads_and_fork(void) {
  pthread_t threads[3];
  tally();
  for (int i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, tally_often, NULL);
  if (fork() == 0) {
    const int before = read_int("total");
    tally();
    FAILS(run("tally", LAUNCH(4, perch_in(a, sizeof a))), PERCH_UNAVAILABLE, "forked child");
    _exit(before % 6 != 100 % 6 || read_int("total") != before + 6);
  }
  int status = 1;
  CHECK(wait(&status) > 0 && status == 0);
  for (int i = 0; i < 3; i++)
    pthread_join(threads[i], NULL);
  CHECK(read_int("total") == 100 + 61 * 6);
}

static void rejected(void) {
  OK(run_or(skip, "k", LAUNCH(1)));
  FAILS(run("k", LAUNCH(1)), PERCH_REJECTED, "missing()");
}

static void wave(void) {
  float x[2] = {0.5F, 7};
  OK(run("wave", LAUNCH(2, perch_in_out(x, sizeof x))));
  printf("%.5f %.5f\n", x[0], x[1]);
}

static void hold_the_compile(void* unused) {
  (void)unused;
  sem_wait(&may_compile);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {{"features", features},
                   {"limits", limits},
                   {"pending", pending},
                   {"crash", crash},
                   {"kept", kept},
                   {"on_device", on_device},
                   {"threads_and_fork", threads_and_fork},
                   {"rejected", rejected},
                   {"wave", wave}};
  static char ir[1 << 20];
  CHECK(argc == 3);
  FILE* file = fopen(argv[1], "rb");
  CHECK(file);
  const size_t size = fread(ir, 1, sizeof ir, file);
  fclose(file);
  for (int i = 0; i < 64; i++)
    a[i] = i;
  sem_init(&may_compile, 0, strcmp(argv[2], "pending") != 0);
  const perch_module_options options = {.size = sizeof options, .on_miss = hold_the_compile};
  OK(perch_open(NULL, &client));
  OK(perch_submit(client, ir, size, &options, &module));
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
    if (strcmp(argv[2], scenarios[i].name) == 0) {
      scenarios[i].run();
      perch_release(module);
      perch_close(client);
      return 0;
    }
  return 2;
}
