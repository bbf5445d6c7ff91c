#include "daemon/service/tool_search.h"

#include "proto/opencl_target.h"

namespace perch {

std::shared_ptr<const FoundTools> ToolSearch::find(const CompileOptions& options) {
  constexpr std::chrono::milliseconds lifetime{5};
  // The options that a search depends on.
  const std::tuple name(options.libdevice, options.embed, opencl_target(options.gpu_arch).has_value());
  std::unique_lock lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= expiry_) {
    recent_.clear();
    expiry_ = now + lifetime;
  }
  if (const auto known = recent_.find(name); known != recent_.end())
    return known->second;
  const auto expiry = expiry_;
  lock.unlock();

  const Tools paths = find_tools(settings_, options);
  auto found = std::make_shared<const FoundTools>(FoundTools{paths, provenance_of(paths, options)});
  lock.lock();
  if (expiry == expiry_)
    recent_.emplace(name, found);
  return found;
}

} // namespace perch
