#include "hosts/cc/settings.h"

#include "hosts/cc/tuning_file.h"
#include "proto/choice_flags.h"
#include "support/environment.h"
#include "support/gpu_target.h"

namespace perch::cc {

Result<Settings> read_settings() {
  const Result<bool> strict = parse_switch(variable("PERCH_STRICT", "0"));
  if (!strict)
    return failure("PERCH_STRICT: " + strict.error());
  CompileOptions options = compile_options_from_environment();
  options.cpu_level = CompileOptions().cpu_level;
  options.cache_class.clear();
  // Nor does the build machine's GPU play any part.
  options.gpu_arch =
      choose_gpu_target({variable("PERCH_DEVICE"), variable("PERCH_GPU_ARCH", CompileOptions().gpu_arch)});
  options.embed = true;
  const auto read_tunings = [&]() -> Result<> {
    const std::string path = variable("PERCH_TUNING_FILE");
    if (path.empty())
      return {};
    return read_tuning_file(path).map([&](const TuningChange& rows) { options.tunings = encode(rows); });
  };
  return check_compile_variables()
      .and_then([&] { return ChoiceOptions().apply(options); })
      .and_then(read_tunings)
      .and_then([&] { return check_consistent(options); })
      .map([&] { return Settings{options, *strict}; });
}

} // namespace perch::cc
