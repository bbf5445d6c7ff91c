#include "daemon/compiler/read/read.h"

#include "proto/opencl_target.h"
#include "support/text.h"

namespace perch {
namespace {

struct GpuTarget {
  std::string_view name;
  unsigned ptx_version;
};

// LLVM only warns about a target that it does not know, so the list is kept here.
constexpr GpuTarget gpu_targets[] = {
    {"sm_50", 40},  {"sm_52", 41},  {"sm_53", 42},  {"sm_60", 50},  {"sm_61", 50},
    {"sm_62", 50},  {"sm_70", 60},  {"sm_72", 61},  {"sm_75", 63},  {"sm_80", 70},
    {"sm_86", 71},  {"sm_87", 74},  {"sm_89", 78},  {"sm_90", 78},  {"sm_100", 86},
    {"sm_103", 88}, {"sm_110", 90}, {"sm_120", 87}, {"sm_121", 88},
};

} // namespace

Result<unsigned> ptx_version(std::string_view gpu_arch) {
  std::string known;
  for (const GpuTarget& target : gpu_targets) {
    if (target.name == gpu_arch)
      return target.ptx_version;
    known.append(" ").append(target.name);
  }
  return failure("unknown GPU target '" + one_line(gpu_arch) + "'; choose one of" + known +
                 ", opencl or opencl-ITEMS-KIB");
}

Result<> check_gpu_arch(std::string_view gpu_arch) {
  if (opencl_target(gpu_arch))
    return {};
  return ptx_version(gpu_arch).map([](unsigned) {});
}

} // namespace perch
