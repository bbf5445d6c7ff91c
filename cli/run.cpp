#include "cli/commands.h"
#include "support/descriptor.h"
#include "support/files.h"

#include <unistd.h>

#include <cerrno>

namespace perch::cli {

std::string run(char** arguments) {
  std::string host = program_folder() + "/perch-run";
  arguments[0] = host.data();
  execv(host.c_str(), arguments);
  const bool absent = errno == ENOENT;
  return system_failure("cannot start " + host).value() + (absent ? "; install Perch's compiler" : "");
}

} // namespace perch::cli
