#include "proto/opencl_target.h"

#include <charconv>

namespace perch {
namespace {

constexpr std::string_view prefix = "opencl";

bool take_limit(std::string_view& text, std::uint32_t& limit) {
  if (!text.starts_with('-'))
    return false;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), limit);
  text.remove_prefix(end - text.data());
  return error == std::errc() && limit != 0;
}

} // namespace

std::optional<OpenclTarget> opencl_target(std::string_view gpu_arch) {
  if (!gpu_arch.starts_with(prefix))
    return std::nullopt;
  gpu_arch.remove_prefix(prefix.size());
  OpenclTarget target;
  if (gpu_arch.empty() || (take_limit(gpu_arch, target.group_items) &&
                           take_limit(gpu_arch, target.local_kib) && gpu_arch.empty()))
    return target;
  return std::nullopt;
}

std::string name_of(const OpenclTarget& target) {
  std::string name(prefix);
  if (target != OpenclTarget())
    name += "-" + std::to_string(target.group_items) + "-" + std::to_string(target.local_kib);
  return name;
}

} // namespace perch
