// The right to warn is one byte in an inherited pipe. The variable names the pipe's inode too, in case a
// program in between has given the descriptor's number to another file.
#include "hosts/cc/channel.h"

#include "support/environment.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace perch::cc {
namespace {

constexpr const char* warning_variable = "PERCH_CC_WARNING";

std::string describe_pipe(int descriptor) {
  struct stat file{};
  if (fstat(descriptor, &file) != 0 || !S_ISFIFO(file.st_mode))
    return {};
  return std::to_string(descriptor) + ":" + std::to_string(file.st_ino);
}

} // namespace

void offer_one_warning() {
  int ends[2];
  if (pipe(ends) != 0)
    return;
  // A standard stream that was closed must stay closed.
  if (ends[0] > STDERR_FILENO && write(ends[1], "!", 1) == 1)
    setenv(warning_variable, describe_pipe(ends[0]).c_str(), 1);
  else
    close(ends[0]);
  close(ends[1]);
}

bool claim_warning() {
  const std::string offer = variable(warning_variable);
  const auto descriptor = static_cast<int>(std::strtol(offer.c_str(), nullptr, 10));
  char byte = 0;
  return offer.empty() || describe_pipe(descriptor) != offer || read(descriptor, &byte, 1) == 1;
}

} // namespace perch::cc
