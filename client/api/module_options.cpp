#include "client/api/module_options.h"

#include "proto/choice_flags.h"

#include <cstring>

namespace perch {
namespace {

// The size of the first version of perch_module_options.
constexpr std::size_t least_options_size = offsetof(perch_module_options, context) + sizeof(void*);

} // namespace

Result<perch_module_options> read_module_options(const perch_module_options* given) {
  perch_module_options options{};
  if (!given)
    return options;
  if (given->size < least_options_size || given->size > 4096)
    return failure("perch_module_options.size must be sizeof(perch_module_options)");
  const std::string_view bytes(reinterpret_cast<const char*>(given), given->size);
  if (bytes.find_first_not_of('\0', sizeof options) != std::string_view::npos)
    return failure("perch_module_options sets a field that libperch " PERCH_VERSION " does not have");
  std::memcpy(&options, given, std::min(given->size, sizeof options));
  for (std::size_t i = 0; i < options.entry_point_count; ++i)
    if (!options.entry_points || !options.entry_points[i])
      return failure("an entry point is a null pointer");
  return options;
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
