#include "client/api/module_options.h"

#include "client/api/sized.h"
#include "proto/choice_flags.h"

#include <cstring>

namespace perch {
namespace {

// The size of the first version of perch_module_options.
constexpr std::size_t least_options_size = offsetof(perch_module_options, context) + sizeof(void*);

} // namespace

Result<perch_module_options> read_module_options(const perch_module_options* given) {
  if (!given)
    return perch_module_options{};
  Result<perch_module_options> known = read_sized(*given, least_options_size, "perch_module_options");
  if (!known)
    return known;
  const perch_module_options& options = *known;
  for (std::size_t i = 0; i < options.entry_point_count; ++i)
    if (!options.entry_points || !options.entry_points[i])
      return failure("an entry point is a null pointer");
  return known;
}

Result<CompileOptions> compile_options_for(const Settings& settings, const perch_module_options& own) {
  CompileOptions options = settings.compile;
  options.entry_points.assign(own.entry_points, own.entry_points + own.entry_point_count);
  if (own.schedules && *own.schedules) {
    if (strnlen(own.schedules, largest_schedules + 1) > largest_schedules)
      return failure("the schedules are larger than " + std::to_string(largest_schedules >> 20) + " MiB");
    options.schedules = own.schedules;
  }
  if (!own.choices)
    return options;
  return join_choices(options.choices, own.choices).map([&](std::string text) {
    options.choices = std::move(text);
    return std::move(options);
  });
}

} // namespace perch
