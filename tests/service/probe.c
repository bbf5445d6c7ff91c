// Stands in for the linker, to show what a program that a worker starts can do. It tries each line of the
// file "tries" beside it, "NAME ACTION TARGET", and fails with the names of those that worked.
//
// With --without-landlock COMMAND..., it runs that command as a kernel with no Landlock would.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/// From a library that is installed beside this program, where no system folder is.
const char* heading(void);

static bool reach_port(int type, int port) {
  const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const int end = socket(AF_INET, type, 0);
  return connect(end, (const struct sockaddr*)&address, sizeof address) == 0 && write(end, "x", 1) == 1;
}

/// "@" starts an abstract name.
static bool reach_path(int end, const char* path) {
  struct sockaddr_un address = {AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  if (path[0] == '@')
    address.sun_path[0] = 0;
  return connect(end, (const struct sockaddr*)&address,
                 offsetof(struct sockaddr_un, sun_path) + strlen(path)) == 0;
}

static bool works(const char* action, const char* target) {
  const int number = (int)strtol(target, NULL, 10);
  int pair[2] = {-1, -1};
  struct rlimit limit;
#define TRY(name, outcome)                                                                                   \
  if (strcmp(action, name) == 0)                                                                             \
  return outcome
  TRY("read", open(target, O_RDONLY) >= 0);
  TRY("list", opendir(target) != NULL);
  TRY("write", open(target, O_WRONLY | O_CREAT, 0600) >= 0);
  TRY("scratch", chdir(getenv("TMPDIR")) == 0 && open(target, O_WRONLY | O_CREAT, 0600) >= 0);
  TRY("truncate", truncate(target, 0) == 0 || open(target, O_RDONLY | O_TRUNC) >= 0);
  TRY("chmod", chmod(target, 0644) == 0);
  TRY("link", chdir(getenv("TMPDIR")) == 0 && link(target, "linked") == 0);
  TRY("remove", unlink(target) == 0);
  TRY("tcp", reach_port(SOCK_STREAM, number));
  TRY("udp", reach_port(SOCK_DGRAM, number));
  TRY("unix", reach_path(socket(AF_UNIX, SOCK_STREAM, 0), target));
  TRY("pair", socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
  TRY("signal", kill(number, 0) == 0);
  TRY("sigio", fcntl(STDIN_FILENO, F_SETOWN, number) == 0);
  TRY("limit", prlimit(number, RLIMIT_CPU, NULL, &limit) == 0);
  TRY("session", setsid() >= 0);
  TRY("variable", getenv(target) != NULL);
  abort();
}

static int run_without_landlock(char** command) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_landlock_create_ruleset, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execv(command[0], command);
  return 126;
}

int main(int argc, char** argv) {
  if (argc > 2 && strcmp(argv[1], "--without-landlock") == 0)
    return run_without_landlock(argv + 2);
  char name[64];
  char action[64];
  char target[4096];
  snprintf(target, sizeof target, "%s/tries", dirname(argv[0]));
  FILE* tries = fopen(target, "r");
  if (!tries)
    return 2;
  fputs(heading(), stderr);
  while (fscanf(tries, "%63s %63s %4095[^\n]", name, action, target) == 3)
    if (works(action, target))
      fprintf(stderr, " %s", name);
  fputs(".\n", stderr);
  return 1;
}
