#include "hosts/orc/run/diagnostic.h"

#include "support/text.h"

#include <cstdio>
#include <unistd.h>

namespace perch::run {

void complain(std::string_view message) {
  const std::string line = one_line(message.substr(0, message.find_last_not_of('\n') + 1));
  // Not through `stderr`, which the program may have closed or made wide.
  dprintf(STDERR_FILENO, "perch: %s\n", line.c_str());
}

} // namespace perch::run
