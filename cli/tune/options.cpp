#include "cli/tune/options.h"

namespace perch::cli {

Result<> TuneOptions::finish(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "--")
    words.erase(words.begin());
  else if (!words.empty() && words.front().size() > 1 && words.front().starts_with('-'))
    return failure("unknown option '" + words.front() + "'");
  const int jobs = (list ? 1 : 0) + (forget ? 1 : 0) + (words.empty() ? 0 : 1);
  if (jobs != 1)
    return failure(jobs == 0 ? "no module to tune" : "give only one of a module, --list and --forget");
  if (!(request.budget > 0 && request.budget <= 1e6))
    return failure("--budget must be more than 0, and at most 1000000 seconds");
  request.program = std::move(words);
  return {};
}

Result<> TuneOptions::run() const {
  if (list)
    return tune_list(request.as_json);
  return forget ? tune_forget(*forget) : tune(request);
}

} // namespace perch::cli
