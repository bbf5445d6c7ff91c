// Stands in for perch-courier, and is steered by files in the cache directory. It stores the request as
// "request", adds a byte to "couriers", waits while "hold" exists, and then answers with the bytes of
// "reply", if there is one.
#include "proto/frame.h"
#include "support/files.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 3 || chdir(argv[2]) != 0)
    return 1;
  const auto request = perch::read_frame(STDIN_FILENO);
  const std::string partial = "partial" + std::to_string(getpid());
  if (!request || !perch::write_file(partial, *request) || std::rename(partial.c_str(), "request") != 0 ||
      write(open("couriers", O_WRONLY | O_APPEND | O_CREAT, 0600), "+", 1) != 1)
    return 1;
  for (pollfd client{STDIN_FILENO, POLLIN}; access("hold", F_OK) == 0;)
    if (poll(&client, 1, 2) != 0)
      return 0;
  const auto reply = perch::read_file("reply");
  return reply && perch::write_frame(STDOUT_FILENO, *reply) ? 0 : 1;
}
