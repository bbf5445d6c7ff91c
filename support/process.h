// Starts other programs, always without a shell and without fork. A program inherits no descriptor, signal
// mask or ignored signal. Both functions may be called from any thread.
#pragma once

#include "support/result.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perch {

struct Command {
  std::vector<std::string> arguments; // The first is the program's path; PATH is not searched.
  std::optional<std::vector<std::string>> environment; // NAME=VALUE. By default, this process's.
  std::string directory;                               // Where it runs, if not in the default.
};

struct Limits {
  std::chrono::milliseconds time{0};         // On the wall clock. Zero means no limit, here and below.
  std::uint64_t memory = 0;                  // Bytes resident in the program itself.
  std::uint64_t output = 0;                  // Bytes on standard output.
  const std::atomic<bool>* cancel = nullptr; // Another thread sets it to end the program.
  bool own_group = false;                    // Whatever the program starts ends with it.
  // With either of the next two, `time` leaves out the waits for a core of the program and its children.
  bool idle = false;                           // It gets only what other programs leave.
  unsigned nice = 0;                           // Unless idle, it runs this many levels behind this process.
  std::chrono::milliseconds processor_time{0}; // Of the program itself. It needs no access to /proc.
};

enum class Ending { exited, signalled, out_of_time, out_of_memory, too_much_output, cancelled };

struct Finished {
  Ending ending = Ending::exited;
  int code = 0; // The exit status or the signal.
  std::string output;
  std::string errors; // The first 64 KiB of standard error.

  bool succeeded() const { return ending == Ending::exited && code == 0; }
};

/// Erases from the front of a program's output whatever it has dealt with, and returns more input.
using Responder = std::function<std::string(std::string& output)>;

/// Runs a program to its end. Fails only if it could not be started. With a responder, its input never ends.
Result<Finished> run_program(const Command& command, std::string_view input = {}, const Limits& limits = {},
                             const Responder& respond = {});

/// Completes "the program ...": "exited with status 1", "was killed by SIGSEGV", "ran out of time".
std::string describe_ending(const Finished& finished);

/// Starts a program that is not this process's child: no SIGCHLD arrives for it, and wait() never sees it.
/// It runs in a session of its own, in the directory /. Its standard input and output are `channel`, and
/// its standard error is `errors`; -1 stands for /dev/null. Returns once the program has been executed.
Result<> start_detached(const Command& command, int channel = -1, int errors = -1);

} // namespace perch
