// A module on its way from bytes to a running program.
#pragma once

#include "hosts/orc/layer/binding.h"
#include "hosts/orc/run/startup.h"
#include "support/result.h"

#include <functional>
#include <span>
#include <string_view>

namespace perch::run {

struct Program {
  void* const* functions = nullptr; // main, then the constructors, then the destructors.
  Startup startup;
};

/// Reads and compiles a module. Calls `on_accepted` once the module is known to be a valid program,
/// before the slow part.
Result<Program> build_program(std::string_view bytes, std::shared_ptr<orc::Binding> binding,
                              const std::function<void()>& on_accepted);

/// Runs the constructors and main, and leaves the destructors to exit. A null must follow `arguments`.
int run_program(const Program& program, std::span<char*> arguments);

} // namespace perch::run
