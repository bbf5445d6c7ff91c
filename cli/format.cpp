#include "cli/format.h"

#include "support/text.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace perch::cli {
namespace {

std::string with_unit(double value, int decimals, const char* unit) {
  char text[48];
  std::snprintf(text, sizeof text, "%.*f %s", decimals, value, unit);
  return text;
}

std::string place_text(const SourceLocation& location) {
  return one_line(location.file) + ":" + std::to_string(location.line);
}

std::string launch_text(const KernelInfo& kernel) {
  if (kernel.dimensions == 0)
    return "one thread";
  std::string block = std::to_string(kernel.block[0]);
  for (std::uint32_t d = 1; d < kernel.dimensions; ++d)
    block += "x" + std::to_string(kernel.block[d]);
  return count_of(kernel.dimensions, "parallel dimension") + ", blocks of " + block;
}

} // namespace

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], one_line(row[i]).size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = one_line(row[i]);
      line += cell + std::string(widths[i] + 2 - cell.size(), ' ');
    }
    print(line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
  }
}

std::string count_of(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1 << 10)
    return with_unit(bytes, 0, "B");
  if (bytes < 1 << 20)
    return with_unit(bytes / 0x1p10, 1, "KiB");
  return bytes < 1 << 30 ? with_unit(bytes / 0x1p20, 1, "MiB") : with_unit(bytes / 0x1p30, 1, "GiB");
}

std::string duration_text(double seconds) {
  if (seconds > 0 && seconds < 1)
    return with_unit(seconds * 1000, 0, "ms");
  if (seconds < 120)
    return with_unit(seconds, seconds == static_cast<int>(seconds) ? 0 : 1, "s");
  if (seconds < 2 * 3600)
    return with_unit(seconds / 60, 0, "min");
  return seconds < 2 * 86400 ? with_unit(seconds / 3600, 0, "h") : with_unit(seconds / 86400, 0, "days");
}

std::string function_text(const std::string& symbol) {
  // The demangler also reads bare types, and would turn a function called f into "float".
  if (!symbol.starts_with("_Z"))
    return one_line(symbol);
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      __cxxabiv1::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return one_line(demangled ? demangled.get() : symbol);
}

std::string region_title(const RegionInfo& region) {
  return function_text(region.function) +
         (region.location.line ? " (" + place_text(region.location) + ")" : "");
}

std::string remarks_text(const Artifact& artifact) {
  if (artifact.remarks.empty())
    return "no loops were found\n";
  std::string text;
  bool lines_missing = false;
  for (const Remark& remark : artifact.remarks) {
    lines_missing |= remark.location.line == 0;
    text += remark.location.line ? place_text(remark.location)
                                 : function_text(remark.function) + ", loop " + std::to_string(remark.loop);
    text += (remark.offloaded ? ": offloaded: " : ": not offloaded: ") + one_line(remark.message) + "\n";
    if (!remark.hint.empty())
      text += "  hint: " + one_line(remark.hint) + "\n";
    if (remark.on_cpu)
      text += "  CPU route: " + one_line(remark.cpu_message) + "\n";
    else if (!remark.cpu_message.empty() && remark.cpu_message != remark.message)
      text += "  no CPU route: " + one_line(remark.cpu_message) + "\n";
    for (const std::string& note : remark.notes)
      text += "  note: " + one_line(note) + "\n";
  }
  if (lines_missing)
    text += "note: compile the source with -g to see each loop's file and line\n";
  return text;
}

std::string plan_text(const Artifact& artifact) {
  std::string text;
  for (std::size_t r = 0; r < artifact.regions.size(); ++r) {
    const RegionInfo& region = artifact.regions[r];
    text += (r ? "\nregion " : "region ") + std::to_string(r) + " in " + region_title(region) + "\n";
    for (const KernelInfo& kernel : region.kernels)
      text += "  kernel " + one_line(kernel.name) + ": " + launch_text(kernel) + "\n";
    for (const std::string_view line : split_lines(region.plan))
      text += line.empty() ? "\n" : "  " + one_line(line) + "\n";
  }
  return text;
}

} // namespace perch::cli
