#include "client/guest/variables.h"

#include "client/guest/process.h"
#include "support/environment.h"
#include "support/variable_source.h"

#include <sys/auxv.h>

namespace perch {
namespace {

constinit std::vector<std::string>* variables = nullptr; // Under lock_state.

std::string copied_variable(const char* name) {
  const std::string_view wanted = name;
  const auto lock = lock_state();
  for (const std::string& entry : *variables)
    if (entry.starts_with(wanted) && entry[wanted.size()] == '=')
      return entry.substr(wanted.size() + 1);
  return {};
}

} // namespace

void copy_variables() {
  watch_for_fork();
  // As with secure_getenv, a set-user-ID program sees none.
  std::vector<std::string> copy = getauxval(AT_SECURE) != 0 ? std::vector<std::string>() : copy_environment();
  const auto lock = lock_state();
  if (!variables)
    variables = new std::vector<std::string>;
  variables->swap(copy);
  take_variables_from(copied_variable);
}

} // namespace perch
