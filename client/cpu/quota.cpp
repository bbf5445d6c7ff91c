// The formats are in the kernel's Documentation/admin-guide/cgroup-v2.rst, scheduler/sched-bwc.rst and
// filesystems/proc.rst.
#include "client/cpu/quota.h"

#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <limits>

namespace perch::cpu {
namespace {

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint32_t>::max();

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(end + 1))
    parts.push_back(text.substr(0, end));
  parts.push_back(text);
  return parts;
}

bool lists_cpu(std::string_view names) {
  return std::ranges::count(split(names, ','), "cpu") > 0;
}

/// Zero for "max" and for -1, which mean no limit.
std::uint64_t number(std::string_view text) {
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::uint64_t quota_in(const std::string& folder, bool unified) {
  const auto read = [&](const char* name) { return read_file(folder + name).value_or(""); };
  const std::string both =
      unified ? read("/cpu.max") : read("/cpu.cfs_quota_us") + " " + read("/cpu.cfs_period_us");
  const std::uint64_t time = number(both);
  const std::uint64_t period = number(split(both, ' ').back());
  return time == 0 || period == 0 ? unlimited : (time - 1) / period + 1;
}

/// "4:cpu,cpuacct:/a/b" for version 1, and "0::/a/b" for version 2.
std::optional<std::string_view> own_group(std::string_view groups, bool unified) {
  for (const std::string_view line : split_lines(groups))
    if (const auto fields = split(line, ':');
        fields.size() >= 3 && (unified ? fields[1].empty() : lists_cpu(fields[1])))
      return line.substr(fields[0].size() + fields[1].size() + 2);
  return std::nullopt;
}

/// "36 35 0:30 ROOT FOLDER OPTIONS TAGS... - TYPE SOURCE OPTIONS". A limit on any group above ours holds too.
std::uint64_t quota_under(std::string_view mount, std::string_view groups) {
  const std::vector<std::string_view> fields = split(mount, ' ');
  if (fields.size() < 10)
    return unlimited;
  const std::string_view type = fields[fields.size() - 3];
  const bool unified = type == "cgroup2";
  if (!unified && !(type == "cgroup" && lists_cpu(fields.back())))
    return unlimited;
  // A container may see only its own group, at the top of the mount.
  const std::string_view root = fields[3] == "/" ? "" : fields[3];
  std::string_view group = own_group(groups, unified).value_or("");
  group = group.starts_with(root) ? group.substr(root.size()) : "";
  const std::string top(fields[4]);
  std::uint64_t least = quota_in(top, unified);
  for (; group.size() > 1 && group.front() == '/'; group = group.substr(0, group.rfind('/')))
    least = std::min(least, quota_in(top + std::string(group), unified));
  return least;
}

} // namespace

std::optional<std::uint32_t> processor_quota(const std::string& process) {
  const std::string groups = read_file(process + "/cgroup").value_or("");
  const std::string mounts = read_file(process + "/mountinfo").value_or("");
  std::uint64_t least = unlimited;
  for (const std::string_view mount : split_lines(mounts))
    least = std::min(least, quota_under(mount, groups));
  return least < unlimited ? std::optional(static_cast<std::uint32_t>(least)) : std::nullopt;
}

} // namespace perch::cpu
