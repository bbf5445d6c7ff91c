#include "cache/provenance.h"

#include "support/toolchain.h"

#include <sys/stat.h>

namespace perch {
namespace {

bool is_unchanged(const std::string& stamp) {
  return stamp == missing_tool || stamp == unwanted_tool ||
         stamp == stamp_of(stamp.substr(0, stamp.rfind(" size=")));
}

} // namespace

std::string stamp_of(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return missing_tool;
  return path + " size=" + std::to_string(file.st_size) +
         " mtime=" + std::to_string(file.st_mtim.tv_sec * 1'000'000'000ULL + file.st_mtim.tv_nsec);
}

bool tools_are_unchanged(const Provenance& provenance) {
  return is_unchanged(provenance.worker) && is_unchanged(provenance.libdevice) &&
         is_unchanged(provenance.ptxas) && is_unchanged(provenance.linker);
}

bool missing_tool_has_appeared(const Provenance& provenance) {
  return (provenance.libdevice == missing_tool && !find_libdevice().empty()) ||
         (provenance.ptxas == missing_tool && !find_ptxas().empty()) ||
         (provenance.linker == missing_tool && !find_linker().empty());
}

} // namespace perch
