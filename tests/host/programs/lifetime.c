// Prints the order of constructors, main, exit handlers and destructors. With an argument it ends by exit().
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void start_late(void) {
  puts("late constructor");
}
__attribute__((constructor(200))) static void start_early(int argc) {
  printf("early constructor %d\n", argc);
}
__attribute__((destructor)) static void stop_early(void) {
  puts("early destructor");
}
__attribute__((destructor(200))) static void stop_late(void) {
  puts("late destructor");
}
static void first_handler(void) {
  puts("first handler");
}
static void second_handler(void) {
  puts("second handler");
}

int main(int argc, char** argv) {
  atexit(first_handler);
  atexit(second_handler);
  puts("main");
  if (argc > 1)
    exit((int)strtol(argv[1], NULL, 10));
  return 3;
}
