/* A host with SQLite of its own, shared or static. The cache holds the module already. */
#include "tests/guest/host.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static sqlite3* open_and_run(const char* path, const char* statements) {
  sqlite3* database = NULL;
  REQUIRE(sqlite3_open(path, &database) == SQLITE_OK &&
          sqlite3_exec(database, statements, NULL, NULL, NULL) == SQLITE_OK);
  return database;
}

/* Lines read "1: POSIX ADVISORY READ PROCESS MAJOR:MINOR:INODE ...". */
static int holds_lock_on(const char* path) {
  struct stat file;
  REQUIRE(stat(path, &file) == 0);
  char process[32];
  char inode[32];
  snprintf(process, sizeof process, " %d ", getpid());
  snprintf(inode, sizeof inode, ":%lu ", file.st_ino);
  FILE* const locks = fopen("/proc/locks", "r");
  int found = 0;
  for (char line[256]; fgets(line, sizeof line, locks);)
    found |= strstr(line, process) && strstr(line, inode);
  fclose(locks);
  return found;
}

static void get_from(const char* source) {
  perch_module* const module = submit();
  REQUIRE(is_right(await_kernel(module), 100));
  REQUIRE(reports(module, "\"artifact\": \"cached\"") && reports(module, source));
}

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  const int single = strcmp(argv[2], "single_threaded") == 0;
  REQUIRE(!single || sqlite3_config(SQLITE_CONFIG_SINGLETHREAD) == SQLITE_OK);
  start(argv[1]);
  REQUIRE(chdir(getenv("PERCH_CACHE_DIR")) == 0);

  const int same = strcmp(argv[2], "same_database") == 0;
  sqlite3* const database = same ? open_and_run("cache.db", "BEGIN; SELECT count(*) FROM artifacts")
                                 : open_and_run("../own.db", "BEGIN EXCLUSIVE; CREATE TABLE t (x)");
  const char* const path = same ? "cache.db" : "../own.db";
  REQUIRE(holds_lock_on(path));
  get_from(same || single ? "\"source\": \"daemon\"" : "\"source\": \"cache\"");
  REQUIRE(holds_lock_on(path));
  REQUIRE(sqlite3_exec(database, same ? "SELECT * FROM contents" : "INSERT INTO t VALUES (1)", NULL, NULL,
                       NULL) == SQLITE_OK);
  REQUIRE(sqlite3_close(database) == SQLITE_OK);
  return 0;
}
